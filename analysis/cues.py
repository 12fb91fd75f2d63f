"""Wordings that mark a sentence as a lesson, in English, Japanese, Korean and Chinese.

They are matched in lower-case text by polars, whose regular expressions take linear time.
"""


def _cue(english: str, others: str) -> str:
    """English wordings match whole words. A line break separates wordings as `|` does."""

    def either(wordings: str) -> str:
        return "|".join(line.strip() for line in wordings.strip().splitlines())

    # An ASCII word boundary keeps the fast engine running on text in other scripts.
    return rf"(?-u:\b)(?:{either(english)})(?-u:\b)|{either(others)}"


CUES = {
    "cause": _cue(
        """root[ -]cause[sd]?|caused by|culprit|turns? out|turned out|boils down to|comes down to|stems from
        (?:the|real|actual|underlying|core) (?:cause|problem|issue|bug|reason|failure) (?:here )?(?:is|was)
        (?:fail|break|broke|crash|hang|hung|happen|occur|leak|wrong|slow|flak|miss|stale|empty)[a-z]*.{0,50} because
        (?:that's|that is|this is|which is|here's|explains) why|which (?:causes|caused|explains)|this explains
        found (?:it|the (?:cause|bug|problem|issue))|traced (?:it |this |that )?(?:back )?to""",
        """原因|せいで|が理由|判明|起因
        원인|때문에.{0,30}(?:실패|발생|오류|깨)|알고 ?보니
        根因|导致|導致|问题在于|问题出在|問題在於|是因为|是因為""",
    ),
    "reason": _cue(
        """because|since (?:it|the|they|we|that|this|each|a|an|there)|otherwise|so that|to avoid|to prevent|due to
        which (?:means|would)|would (?:have|break|cause|need|require|lose|leak|keep|fail|mean)|the reason""",
        """ので|ため|なぜなら|理由|からです|さもないと
        때문|이유|므로|니까|않으면|위해
        因为|因為|由于|由於|否则|否則|以免|避免|所以""",
    ),
    "decision": _cue(
        """instead of|rather than|in favou?r of|decid(?:e|ed)|decision|chose|opted|settled on|(?:go|going|went) with
        trade-?offs?|deliberate(?:ly)?|intentional(?:ly)?|on purpose|by design|recommend(?:ed|ation)?|we'll use""",
        """ではなく|代わりに|にしました|にします|ことにし|採用|方針|あえて|決め|選び
        대신|기로|결정|선택|채택|의도적|아니라
        而不是|而非|决定|決定|选择|選擇|采用|採用|改用|权衡|故意""",
    ),
    "trap": _cue(
        """gotchas?|caveats?|pitfalls?|footguns?|traps?|quirks?|watch out|beware|careful|silently|subtle|work-?arounds?
        limitations?|race|deadlocks?|surprising(?:ly)?|unexpected(?:ly)?|undocumented|misleading|the catch
        (?:doesn't|does not|don't|do not) (?:support|allow|expose|honou?r|respect|inherit|trigger)|only works""",
        """注意|落とし穴|罠|ハマ|気をつけ|回避策|黙って|競合|制約
        주의|함정|조심|우회|조용히|제약|경쟁 ?(?:조건|상태)
        陷阱|坑|小心|静默|靜默|悄悄|绕过|竞态|死锁""",
    ),
    "failed": _cue(
        """(?:didn't|did not|doesn't|does not|won't|will not|wouldn't) (?:work|help|fix|solve)|dead end|no effect
        revert(?:ed|ing)|rolled back|backed out|abandoned|ruled out|i was wrong|made (?:it|things) worse|tried
        still (?:fails?|failing|failed|broken|crash(?:es)?|hangs?)|(?:first|earlier|previous) (?:attempt|approach|fix)""",
        """うまくいか|効果が(?:な|あり)|直りません|直らな|試しました|元に戻|解決し(?:ません|な)|だめ|ダメ
        효과가? 없|해결되지 않|소용(?:이)? ?없|되돌|시도했|통하지 않
        没用|沒用|无效|無效|行不通|没有效果|不起作用|试过|試過|回滚|回退""",
    ),
    "rule": _cue(
        """from now on|going forward|in (?:the )?future|next time|always|never|every time|whenever|as a rule
        remember (?:to|that|this)|(?:the|our|a) (?:rule|convention|policy)|(?:i|we) prefer|must(?:n't)?""",
        """今後|これから[はも]|必ず|絶対|常に|禁止|ルール|しないこと|べからず
        앞으로|항상|반드시|절대|금지|규칙|무조건
        以后|以後|今后|一律|必须|必須|永远|永遠|务必|务必|总是|规则|規則|约定|统一""",
    ),
    "correction": _cue(
        """^no[,.!]? [a-z]+|^nope|^wait|^actually|don't|do not|shouldn't|should not|not what|wrong|instead|revert|undo
        i (?:said|meant|told you)|why (?:did|are|do|would) you|rather|stop [a-z]+ing""",
        """違う|違い|ではなく|じゃなく|やめて|ないで|戻して
        아니[야요라,]|하지 ?마|지 ?말|말고|틀렸
        不对|不對|不要|别|不是|错了|不应该""",
    ),
}
