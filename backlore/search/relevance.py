"""Decides whether a prompt's matches are worth interrupting for. Punctuation plays no part."""

from __future__ import annotations

import math

from backlore.search.rank import weigh
from backlore.search.terms import is_cjk, stems, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from backlore.search.match import Match
    from backlore.search.query import Question
    from backlore.search.rank import Weights

_MOST_MASS = 28
# The vocabulary of steering a session. Every project's history is full of it, so it names no subject.
_STEERING = """
yes yeah yep yup no nope not ok okay sure fine good great nice perfect cool awesome right correct wrong exactly lgtm
agree approve hello hi hey morning thank thx cheers bye sorry please pls never mind sound look seem think know want
need go ahead continue proceed carry keep resume next stop wait hold pause cancel abort start finish complete ready
status try retry again rerun run redo undo revert back fix work fail broken still instead anyway actually maybe really
option first second third last one two three both all rest other same everything anything something nothing thing way
commit push pull pr merge rebase squash amend stash branch main master git github diff changelog ship bump version tag
lint linter format test check build ci error warning issue bug problem typo conflict review comment feedback address
open create make add update change edit remove delete clean tidy cleanup implement apply write save show see tell
explain summary summarize summarise description message plan step task todo file code readme doc up down out off over
through more less short shorter long longer simpler better bit little latest current new remaining left far today help
use get take give find root cause reason happen watch install dependency restart server pass decide
"""
_STEERING_IN_CJK = """
ありがとうございます お願いします おねがい ください ありがとう こんにちは 続けて 進めて もう一度 コミット
プッシュ マージ テスト 修正 確認 実行 了解 はい いいえ 原因 調べて して 감사합니다 안녕하세요 해주세요 고마워
좋아요 해줘 커밋 푸시 머지 테스트 계속 진행 수정 확인 다시 실행 원인 찾아줘 하고 좋아 谢谢 你好 好的 可以 继续
提交 推送 合并 修复 测试 运行 代码 一下 帮我 再试 一次 查找 我们 决定
"""


def subject_of(prompt: str) -> set[str]:
    """The stems that say what a prompt is about. There are none in small talk and chores."""
    if prompt.startswith("/"):
        command, _, arguments = prompt.partition(" ")
        prompt = prompt if "/" in command[1:] else arguments
    if not prompt.isascii():
        for phrase in _STEERING_IN_CJK.split():
            prompt = prompt.replace(phrase, " ")
    meaningful = [word for word in words(prompt) if not word.isdigit() and not (len(word) == 1 and is_cjk(word))]
    return set(stems(meaningful)) - set(stems(_STEERING.split()))


def gate_features(question: Question, match: Match) -> dict[str, float]:
    # A long prompt shares some words with anything, so its weight counts only so far.
    together = match.features["best_window"] * min(question.mass, _MOST_MASS)
    return {"bias": 1.0, "often": match.features["often"], "together": math.log1p(together) / 4}


def on_subject(matches: list[Match], subject: set[str]) -> list[Match]:
    return [match for match in matches if any(word.stem in subject for word in match.found)]


def strong(question: Question, matches: list[Match], weights: Weights) -> list[Match]:
    return [match for match in matches if weigh(gate_features(question, match), weights["gate"]) >= 0]
