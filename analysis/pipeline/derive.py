"""From sessions' events to all that is derived from them. A session's rows never depend on the rest of its batch."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from backlore.analysis.lessons.activity import Activity, activity_of
from backlore.analysis.lessons.shortlist import Said, shortlists
from backlore.analysis.lessons.summary import Line, summarise
from backlore.analysis.lessons.titles import title_of
from backlore.analysis.pipeline.version import Analyser
from backlore.analysis.scoring.features import features_of
from backlore.analysis.scoring.scorer import Scorer
from backlore.analysis.text.entities import Mentions, entity_finder
from backlore.analysis.text.sentences import LESSONS, sentences_of
from backlore.analysis.text.topics import telling_words, topics_of
from backlore.analysis.text.vocabulary import LANGUAGE_OF_SUFFIX
from backlore.writer.batch import Derived

_EXCERPT_CHARACTERS = 1200
_MAX_OF_A_KIND = 12
_MAX_TECHNOLOGY_TAGS = 4
_DESCRIPTIONS = pl.Schema({"title": str, "summary": str, "topics": list[str], "tags": list[str], "files": list[str]})
_MENTIONS = pl.Schema({"id": pl.String, "kind": pl.String, "text": pl.String, "mentions": pl.Int32})


def derive(sessions: pl.DataFrame, events: pl.DataFrame, analyser: Analyser) -> Derived:
    """`sessions` has `id`, `cwd` and `client_title`; `events` has the columns of the `events` table, in turn order."""
    sentences = sentences_of(events)
    features = features_of(sessions, sentences)
    shortlist, activities = shortlists(sentences), activity_of(sessions, events)
    descriptions, mentions = [], []
    for id_, client_title in sessions.select("id", "client_title").iter_rows():
        said, activity = shortlist.get(id_, []), activities[id_]
        text = " . ".join(each.text for each in said)
        theme = Counter(telling_words(text))
        lines = summarise(said, theme, activity.commit)
        title = title_of(client_title, activity.heading, lines, activity.commit, activity.opening)
        entities = _entities(_excerpt(said, lines), activity, analyser)
        topics = topics_of(" . ".join([title, *(line.text for line in lines)]), text, theme)
        descriptions.append((title, "\n".join(map(str, lines)), topics, _tags(lines, entities), sorted(activity.files)))
        mentions += [(id_, kind, text, count) for (kind, text), count in entities.items()]
    scores = Scorer.from_json(analyser.weights).score(features)
    analyses = scores.select(
        "id",
        "importance_score",
        analyser=pl.lit(analyser.version),
        components=pl.struct(pl.exclude("id", "importance_score")).struct.json_encode(),
    ).hstack(pl.DataFrame(descriptions, _DESCRIPTIONS, orient="row"))
    return Derived(
        analyses.to_arrow(),
        features.unpivot(index="id", variable_name="name").to_arrow(),
        pl.DataFrame(mentions, _MENTIONS, orient="row").to_arrow(),
        pl.DataFrame(schema={"id": pl.String}).to_arrow(),
    )


def warm_up() -> None:
    """Build what `derive` needs. Call it, and so import this module, while something else is being waited for."""
    entity_finder("")


def _excerpt(said: Sequence[Said], lines: Sequence[Line]) -> str:
    """What spaCy reads: the turns that the summary quotes, then the prompts, then the rest, as far as there is room."""
    quoted = {line.turn for line in lines}
    ordered = sorted(said, key=lambda each: (each.turn not in quoted, each.role != "user"))
    text = "\n".join(each.text for each in ordered)
    return text if len(text) <= _EXCERPT_CHARACTERS else text[:_EXCERPT_CHARACTERS].rpartition("\n")[0]


def _entities(excerpt: str, activity: Activity, analyser: Analyser) -> Mentions:
    finder = entity_finder(analyser.spacy_model)
    found = finder.find(excerpt)
    for kind, texts in (("error", activity.errors), ("package", activity.installs)):
        if texts:
            in_tools = finder.find("\n".join(text for text, _ in texts.most_common(5)))
            found.update({entity: count for entity, count in in_tools.items() if entity[0] == kind})
    found.update({("command", command): count for command, count in activity.commands.items()})
    for path, edits in activity.files.items():
        found["file", path] += edits + found.pop(("file", path.rpartition("/")[2]), 0)
        if language := LANGUAGE_OF_SUFFIX.get(path.rpartition(".")[2]):
            found["technology", language] += 1
    kept: Mentions = Counter()
    of_kind: Counter[str] = Counter()
    for entity, count in found.most_common():
        of_kind[entity[0]] += 1
        if of_kind[entity[0]] <= _MAX_OF_A_KIND:
            kept[entity] = count
    return kept


def _tags(lines: Sequence[Line], entities: Mentions) -> list[str]:
    """Only words from fixed lists, since people delete by tag."""
    technologies = [text for kind, text in entities if kind == "technology"][:_MAX_TECHNOLOGY_TAGS]
    return sorted({*technologies, *(line.label.lower().replace(" ", "-") for line in lines if line.label in LESSONS)})
