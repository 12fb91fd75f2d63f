"""The chance that a sentence states a lasting lesson: a logistic model of its cues, its speaker and its shape.

It chooses a summary's lines, and has no part in the score. docs/scoring.md says how its weights were fitted.
"""

import json
from pathlib import Path

import polars as pl

from backlore.analysis.text.cues import cue

# About half of the sentences above this chance are lessons.
LIKELY = 0.3
_WEIGHTS: dict[str, float] = json.loads(Path(__file__).with_name("lasting.json").read_text(encoding="utf-8"))

WORDINGS = {
    # The day's logistics, which are of no use a month later.
    "logistics": cue(
        r"""pending|queued|waiting|still running|pre-?existing|unrelated|not (?:related|caused by|affected)
        sandbox(?:ed)?|(?:our|my) changes?|work(?:ing )?tree|rebased?|merge (?:conflicts?|commit)|review threads?
        let me know|want me to|if you(?:'d)? (?:want|like)|would you like|pushed|(?:un)?committed|untracked
        (?:un)?staged|lint(?:er|ing)?|typecheck|(?:tests?|checks?|suite)(?: [a-z]+){0,2} (?:pass(?:e[sd]|ing)?|green)
        (?:validated|verified) with|(?:opened|created|updated|merged|published)(?: a| the)?(?: draft)? \[?pr|pr merged
        replied|checked out|looks good|ready.(?:for|to|pr)|(?:new|unit) test (?:expected|failed)|failures? are in
        i (?:now )?have (?:a|all|enough)
        ^(?:i (?:pulled|ran|read|looked)|here(?:'s| is| are)|summary|validation|verification|ran|commit|all done)""",
        "^(?:using `|branch:|pr:|status:)|푸시|커밋|コミット|プッシュ|已提交|已推送",
    ),
    "design": cue(
        """approach(?:es)?|alternatives?|options? [a-c1-3]|architecture|design|semantics|contract|invariant|boundary
        long-term|simpler|cleaner|safer|security|vulnerab[a-z]+|data loss|corrupt[a-z]*|outage|unsafe|risk[a-z]*""",
        """設計|アーキテクチャ|方式|セキュリティ|リスク|설계|아키텍처|방식|보안|위험|设计|架构|方案|安全|风险""",
    ),
    "because": cue("because|due to", "ため|ので|때문|因为|由于"),
    "change": cue(
        """^(?:i |i've |we )?(?:also )?(?:[a-z]+[a-df-z]ed|made|kept|fix)|the fix|now [a-z]+s|(?:is|are) now
        ^(?:the|this) (?:pr|patch|change) [a-z]+[a-hj-z]s""",
        "(?:追加|修正|変更|更新|削除)しました|(?:추가|수정|변경|생성|삭제)했|^已",
    ),
    "mechanism": cue(
        """(?:mean|treat|assume|require|expect|ignore|swallow|overwrite|inherit)s|falls? (?:back|through)|can't|cannot
        without|even (?:if|when|though)|always|never|by default|depends on""",
        "扱[いうわ]|前提|必要|無視|上書き|デフォルト|취급|필요|무시|덮어|기본값|当作|需要|忽略|覆盖|默认",
    ),
    "insistence": cue("should(?:n't)?|must|we (?:want|use|only|need)|i want|let's use", "べき|[어아해]야|应该|必须"),
    "list_item": r"^[^ ]+(?: [^ ]+){0,3} (?:—|--) ",
    "code": "`",
    "finished": "[.。]$",
}


def signs() -> dict[str, pl.Expr]:
    """What the model weighs. It reads the columns of `sentences_of`, with one for each of `WORDINGS`."""
    by_user, lesson = pl.col("role") == "user", pl.col("lesson")
    anyone = "cause trap failed rule reason supposition negation design surface"
    return {
        **{name: pl.col(name) for name in (*anyone.split(), "question", "because", "mechanism", "code")},
        **{name: pl.col(name) & by_user for name in ("preference", "correction", "insistence", "follow_up")},
        **{name: pl.col(name) & ~by_user for name in ("narration", "logistics", "change", "list_item", "finished")},
        "by_user": by_user,
        "planned": pl.col("role") == "plan",
        "early": pl.col("early"),
        "deep": pl.col("nth") > 15,
        "lesson": lesson.is_not_null(),
        "length": (pl.col("text").str.len_bytes().clip(30, 300) / 100).log(),
        "base": pl.lit(1),
    }


def chance() -> pl.Expr:
    odds = pl.sum_horizontal(sign * _WEIGHTS[name] for name, sign in signs().items()).exp()
    return (odds / (1 + odds)).round(3)
