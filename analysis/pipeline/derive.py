"""From sessions' events to all that is derived from them. A session's rows never depend on the rest of its batch."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import polars as pl

from backlore.analysis.lessons.activity import Activity, activity_of
from backlore.analysis.lessons.find import FoundLesson, find_lessons
from backlore.analysis.lessons.model import load_model
from backlore.analysis.lessons.signs import candidates_of
from backlore.analysis.lessons.summary import LABELS, Line, outcomes_of, replies_of, requests_of, summarise
from backlore.analysis.lessons.titles import title_of
from backlore.analysis.pipeline.version import Analyser
from backlore.analysis.scoring.features import features_of
from backlore.analysis.scoring.scorer import Scorer
from backlore.analysis.text.entities import Mentions, entities_in
from backlore.analysis.text.sentences import sentences_of
from backlore.analysis.text.topics import telling_words, topics_of
from backlore.analysis.text.vocabulary import LANGUAGE_OF_SUFFIX
from backlore.analysis.usage.failures import failures_of
from backlore.writer.batch import Derived

_TEXT_AT_ONCE = 5 << 20  # bytes; working on it takes about twenty times as many
_EXCERPT_CHARACTERS = 1500
_MAX_OF_A_KIND = 12
_MAX_TECHNOLOGY_TAGS = 4
_DESCRIPTIONS = pl.Schema({"title": str, "summary": str, "topics": list[str], "tags": list[str], "files": list[str]})
_MENTIONS = pl.Schema({"id": pl.String, "kind": pl.String, "text": pl.String, "mentions": pl.Int32})
_LESSONS = pl.Schema(
    dict.fromkeys(("id", "kind", "text", "role"), pl.String())
    | {"turn": pl.Int32(), "turns": pl.List(pl.Int32), "importance_score": pl.Float64()}
    | {"standing": pl.Boolean(), "standing_chance": pl.Float64()}
)


def derive(sessions: pl.DataFrame, events: pl.DataFrame, analyser: Analyser) -> Derived:
    """`sessions` has `id`, `cwd` and `client_title`; `events` has the columns of the `events` table, in turn order."""
    sizes = events.group_by("id").agg(size=pl.col("text").str.len_bytes().sum().cast(pl.Int64))
    sized = sessions.join(sizes, on="id", how="left", maintain_order="left").fill_null(0)
    groups = sized.with_columns(group=pl.col("size").cum_sum() // _TEXT_AT_ONCE).partition_by("group")
    if len(groups) <= 1:
        return _derived(sessions, events, analyser)
    return Derived.joined(
        [_derived(some, events.join(some, on="id", how="semi", maintain_order="left"), analyser) for some in groups]
    )


def _derived(sessions: pl.DataFrame, events: pl.DataFrame, analyser: Analyser) -> Derived:
    sentences = sentences_of(events)
    features = features_of(sessions, sentences)
    candidates = candidates_of(sentences, events)
    found, odds = find_lessons(candidates, load_model(analyser.lesson_model))
    lessons: dict[str, list[FoundLesson]] = defaultdict(list)
    for lesson in found:
        lessons[lesson.id].append(lesson)
    requests, outcomes, activities = (
        requests_of(sentences),
        outcomes_of(candidates, odds),
        activity_of(sessions, events),
    )
    replies, descriptions, mentions = replies_of(sentences), [], []
    for id_, client_title in sessions.select("id", "client_title").iter_rows():
        asked, activity = requests.get(id_, []), activities[id_]
        lines = summarise(asked, lessons[id_], outcomes.get(id_, activity.commit))
        said = [*(each.text for each in lessons[id_]), *(each.text for each in asked)]
        text = " . ".join(said)
        theme = Counter(telling_words(text))
        title = title_of(client_title, activity.heading, lines, activity.commit, activity.opening)
        entities = _entities(_excerpt([*said, replies.get(id_, "")]), activity, analyser)
        topics = topics_of(" . ".join([title, *(line.text for line in lines)]), text, theme)
        descriptions.append((title, "\n".join(map(str, lines)), topics, _tags(lines, entities), sorted(activity.files)))
        mentions += [(id_, kind, text, count) for (kind, text), count in entities.items()]
    scores = Scorer.from_json(analyser.scorer).score(features)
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
        pl.DataFrame(found, _LESSONS, orient="row").to_arrow(),
        failures_of(events),
    )


def _excerpt(said: Sequence[str]) -> str:
    """Where entities are looked for: as many whole texts as there is room for."""
    text = "\n".join(said)
    return text if len(text) <= _EXCERPT_CHARACTERS else text[:_EXCERPT_CHARACTERS].rpartition("\n")[0]


def _entities(excerpt: str, activity: Activity, analyser: Analyser) -> Mentions:
    found = entities_in(excerpt, analyser.spacy_model)
    for kind, texts in (("error", activity.errors), ("package", activity.installs)):
        if texts:
            in_tools = entities_in("\n".join(text for text, _ in texts.most_common(5)))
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
    return sorted(
        {*technologies, *(line.label.lower().replace(" ", "-") for line in lines if line.label in LABELS.values())}
    )
