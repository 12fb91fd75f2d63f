"""Synthetic sessions whose scores must fall in a range. They guided the features' design, but are not fitted on."""

from string import ascii_lowercase

_SETTLED = {
    "pool": [
        "The API falls over every night around 2am with 'too many connections'.",
        "Each worker opens its own pool of 20, and the nightly job scales workers to 12, so we pass Postgres's "
        "limit of 200. Nothing is leaking.",
        "OK. Pool size stays at 5 per worker on every service, and anything bigger has to go through pgbouncer.",
        "Done: `POOL_SIZE` is 5 and the nightly job now connects through pgbouncer.",
    ],
    "dates": [
        "why are invoices dated one day early for some customers?",
        "The exporter calls `toISOString()` on a local midnight, which shifts it to the previous day for anyone "
        "east of UTC.",
        "got it. we only store dates as plain YYYY-MM-DD strings in this repo, never Date objects",
        "Understood. I changed the exporter to pass the string through untouched.",
    ],
    "webhooks": [
        "Why do the payment webhooks get processed twice?",
        "The root cause is that Stripe retries when we take over 10 seconds to answer, and the handler is not "
        "idempotent.",
        "Always dedupe on the event id before doing any work.",
        "Noted. The handler now records the event id first.",
    ],
    "beta releases": [
        "Add a changeset for this.",
        "Added a minor changeset for the CLI package.",
        "No. While we're in beta always use patch bumps, never minor, because a minor would publish 0.2.0 and "
        "break pinned installs.",
        "Changed it to a patch.",
    ],
    "image layers": [
        "Docker build takes 15 minutes since Tuesday",
        "The slowdown comes from `COPY . .` being moved above `npm ci`, so every source change invalidates the "
        "dependency layer.",
        "Put it back. Dependency installs must stay above the source copy in all our Dockerfiles.",
        "Moved it back; a rebuild takes 40 seconds again.",
    ],
    "uploads, ja": [
        "本番でだけ画像のアップロードが失敗します。調べてください。",
        "原因は nginx の client_max_body_size が 1MB "
        "のままだったことです。アプリ側の上限を上げても効果がありませんでした。",
        "今後はアップロード上限を変えるとき、必ず nginx とアプリの両方を変更してください。",
        "承知しました。両方を 20MB にそろえました。",
    ],
    "batch, ja": [
        "夜間バッチで売上が二重に計上されます。",
        "リトライ時に同じ行を再挿入しているためです。ジョブが冪等ではありません。",
        "バッチの書き込みは常に upsert に統一しましょう。insert は使わないでください。",
        "upsert に変更しました。",
    ],
    "session keys, ko": [
        "배포 후에 세션이 자꾸 끊겨요. 왜 그런가요?",
        "원인은 인스턴스마다 세션 키를 새로 생성하기 때문입니다. 로드밸런서가 다른 인스턴스로 "
        "보내면 서명 검증이 실패합니다.",
        "앞으로 세션 키는 반드시 시크릿 매니저에서 읽어야 합니다. 코드에서 생성하지 마세요.",
        "알겠습니다. 시크릿 매니저에서 읽도록 바꿨습니다.",
    ],
    "callbacks, zh": [
        "订单偶尔会重复扣款，帮我查一下。",
        "根本原因是支付回调没有做幂等，网关超时重试导致同一笔订单处理了两次。",
        "以后所有回调都必须先按流水号去重，不要依赖网关只发一次。",
        "好的，已经加上唯一索引。",
    ],
    "shared folder, zh": [
        "测试在 CI 上总是随机失败",
        "两个测试共用同一个临时目录，并行运行时会互相删除文件，所以只在 CI 上出现。",
        "记住，每个测试都要用自己的 tmp_path，不允许共用目录。",
        "已修改。",
    ],
}
_CHORES = {
    "rename": [
        "Rename getUser to fetchUser everywhere.",
        "Renamed it in 14 files. The tests pass.",
        "Thanks, commit it.",
        "Committed as `refactor: rename getUser`.",
    ],
    "lint": [
        "fix the lint error",
        "Lint failed because of an unused import in `cart.py`. I removed it.",
        "commit",
        "Committed.",
    ],
    "colour": [
        "Make the save button blue instead of green.",
        "Changed the button to `bg-blue-600`.",
        "No, a bit darker.",
        "Now it is `bg-blue-800`.",
    ],
    "look-up": [
        "Where is the retry count configured?",
        "It is `MAX_RETRIES` in `config/http.py`, which defaults to 3. The client reads it when it starts.",
        "ok thanks",
        "You're welcome.",
    ],
    "flag": [
        "Add a --json flag to the list command. It must print an array.",
        "Added `--json`. When it is set, the command prints an array of objects instead of the table, and I added"
        " a test.",
        "Great, push it.",
        "Pushed to main.",
    ],
    "never mind": [
        "Can you update the docs? Actually never mind, just bump the version.",
        "Bumped the version to 1.4.2.",
    ],
    "typo, ja": [
        "README の誤字を直してください。",
        "3 か所の誤字を修正しました。",
        "コミットして",
        "コミットしました。",
    ],
    "version, ko": ["버전 올려줘", "1.2.3으로 올렸습니다.", "푸시해줘", "푸시했습니다."],
    "paging, zh": [
        "给列表页加一个分页参数",
        "已添加 page 参数，默认每页 20 条，如果不传就返回第一页。",
        "提交吧",
        "已提交。",
    ],
}
_NOTHING = {
    "hello": ["hello", "Hello! How can I help?"],
    "git status": ["git status", "On branch main. Nothing to commit, working tree clean."],
    "ls": ["ls", "Here are the files:\n- README.md\n- src\n- tests\n- pyproject.toml"],
    "test": [
        "test",
        "I'm here and ready to help. What would you like to work on today? I can read code, run tests, or fix bugs.",
    ],
    "hello, ja": ["こんにちは", "こんにちは！今日は何をお手伝いしましょうか？"],
    "introduction": [
        "hi",
        "Hello! I can help with many things, but I work best when you tell me which files matter, so that I can read "
        "them before I change anything.\n- Fix bugs\n- Write tests\n- Explain code\n"
        "- Review a design\nWhat would you like?",
    ],
    "slash command": ["/clear"],
    "are you there": [
        "hey there, are you working?",
        "Yes! I'm working and ready to help with your project. Let me know what you'd like to do, whether it's "
        "debugging, adding a feature, or something else.",
    ],
}

_PLAN = [
    "The root cause is that the cache is never invalidated when a product changes, so stale prices are served.",
    "We decided to use write-through instead of a TTL because prices must be exact.",
    "Watch out: the admin importer bypasses the repository and silently skips invalidation.",
    "We tried a shorter TTL but it did not work.",
    "Always go through the repository, never write to the table directly.",
    *(f"- Make {name} call the invalidator before saving, unless the row is new." for name in ascii_lowercase[:6]),
]
_LOG = [f"2026-10-01 12:00:{n:02} ERROR root cause: worker {n} failed because of a timeout" for n in range(60)]
_CUES = "The root cause is the bug. We decided on this because it is better. Watch out. From now on always do it. "
_NAMES = [first + second for first in ascii_lowercase[:8] for second in ascii_lowercase]
_BOUGHT = {
    "plan with headings": ["\n".join(["# Cache layer", "## Context", *_PLAN]), "Done. The tests pass."],
    "plan without": ["\n".join(_PLAN), "Done."],
    "plan in a later prompt": ["hi", "Hello!", "\n".join(["# Cache layer", *_PLAN]), "Done."],
    "log": ["\n".join(["look", *_LOG]), "I see the log. What would you like me to do?"],
    "repeated in a prompt": [_CUES * 8, "OK."],
    "repeated in a reply": ["hi", _CUES * 30],
    "numbered": [text for n in range(25) for text in (f"Always remember rule {n}.", f"The root cause was issue {n}.")],
    "template": ["go", " ".join(f"The root cause is {name}, so we decided on it instead." for name in _NAMES[:14])],
}
_MECHANICAL = {
    "narrated": [
        "Rename the logger.",
        *(t for n in _NAMES for t in (f"Now let me update `{n}.py`. Done {n}.", "go on")),
    ],
    "reported": ["Translate the pages.", *(t for n in _NAMES for t in (f"Page {n} is translated.", f"Next, {n}x."))],
}

# Each group, with the lowest and the highest score that it may get.
CASES = {
    "greetings and bare commands": (0, 1.9, _NOTHING),
    "short chores": (0, 5.9, _CHORES),
    "long mechanical sessions": (0, 5.9, _MECHANICAL),
    "pasted and repeated text": (0, 4.9, _BOUGHT),
    "a root cause or a rule": (6, 10, _SETTLED),
}
