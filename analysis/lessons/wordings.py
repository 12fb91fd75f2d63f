"""Wordings that only the lesson model reads. Those that the session's score reads too are in text/cues.py."""

from backlore.analysis.text.cues import cue

_OPENING = "^(?:(?:ok(?:ay)?|also|now|and|then|please|pls|yes|great),? )*"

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
    "doubt": cue(
        "likely|might|maybe|probably|possibly|seems?|suspect|could be|may be|^if|suggests|looks like",
        "かもしれ|ようです|おそらく|것 같|아마|可能是|也许|似乎",
    ),
    "proposal": cue(
        "i(?:'d| would)|recommend[a-z]*|suggest(?:ion|ed)?|propos[a-z]+|consider|we could|you (?:can|could)|worth",
        "おすすめ|提案|추천|제안|建议|推荐",
    ),
    # How the team works, and the machine that it works on: what standing lessons are mostly about.
    "workflow": cue(
        """prs?|pull requests?|commit(?:s|ting)?|branch(?:es)?|push(?:ing)?|releases?|changelog|changesets?|deploy[a-z]*
        merg(?:e|ing)|ci|pre-(?:commit|push)|formatter|(?:claude|agents|gemini)[.]md""",
        "コミット|ブランチ|リリース|デプロイ|プルリク|커밋|브랜치|릴리[스즈]|배포|提交|分支|发布|部署",
    ),
    "setting": cue(
        """(?:this|the|our) (?:repo(?:sitory)?|project|codebase|crate|shell|machine|environment|sandbox|workspace|host)
        this (?:package|worktree|cli|checkout)|harness|test runner|toolchain|(?:on|in) (?:the )?path|installed""",
        "この(?:リポジトリ|プロジェクト|環境)|이 (?:저장소|레포|프로젝트|환경)|环境|(?:这个|本)(?:仓库|项目)",
    ),
    "obstacle": cue(
        """block(?:s|ed|ing)|re-?run(?:ning)?|retry(?:ing)?|snag|tripp(?:ed|ing)|(?:isn't|not) (?:on|available|found)
        has no|(?:doesn't|does not) have|switching to|requires|denied|rejects|refuses""",
        "ブロック|拒否|使えません|차단|거부|불가|拒绝|阻止|不可用",
    ),
    # A request for now, as against a rule for good.
    "errand": cue(
        f"""{_OPENING}(?:(?:can|could|would) (?:you|we)|let's)
        {_OPENING}(?:add|fix|create|update|implement|write|check|look)
        for now|right now|this time|(?:just|only) yet|yet$|today|this (?:one|file|line|function|page|test|button)""",
        "今回|とりあえず|まだ|(?:追加|修正|確認)して|이번|일단|아직|(?:추가|수정|확인)해|这次|暂时|先别|先不|帮我",
    ),
    "ban": cue(
        "^(?:please |and |also |we |you (?:should|must) )?(?:never|always|no more)|ever|all (?:prs|commits)",
        "絶対|必ず|常に|절대|항상|반드시|永[远遠]|一律|绝对|絕對",
    ),
    "command": r"`(?:[A-Z_a-z]+=[^ `]+ )?[a-z./][a-z0-9./_-]* [-a-z+][^`]*`",
    "list_item": r"^[^ ]+(?: [^ ]+){0,3} (?:—|--) ",
    "finished": "[.。]$",
    "announces": "[:：]$",
    "link": r"\]\(|https?://",
    "cjk": "[ぁ-ヺ가-힣一-鿿]{2}",
}
