"""Word lists: what is too common to be a topic, and the technologies that have a tag."""

import re

_ENDING = re.compile("(?:ing|ed|es|ly|s)$")


def _words(text: str) -> list[str]:
    return text.split()


COMMON_WORDS = frozenset(
    _words(
        """a about above across actual actually add address after again against ago ahead all allow almost along
        already also although always am an and another answer any anything anyway apply approach are aren around
        as ask at available avoid away back bad based be because become been before begin behavior behaviour
        behind being below best better between big bit both break bring broke broken bug build but by call came
        can cannot case catch caught cause change check claude clean clear code codebase codex come commit
        complete confirm continue correct could couldn create current decide decision default detail did didn
        different discussion do does doesn doing don done down due during each early easy edit either else empty
        end enough ensure error etc even ever every everything exact example exist expect explain explicit extra
        fail failure false far fault feature feedback few figure file final find fine finish first fix follow for
        found four from full further get give go goal goes going gone good got great had handle happen has hasn
        have haven having he hello help her here hey hi high him his how however i idea if implement
        implementation important improve in include inside instead into investigate is isn issue it item its just
        keep kept kind know large last late later latest least leave left less let like line little ll long look
        lot low made main make many match matter may maybe me mean merge might minor miss moment more most move
        much must my name need never new next nice no none not note nothing now number of off ok okay old on once
        one only open option or original other otherwise our out over own part pass per perfect phase pick place
        plan please plus point possible pr prefer present pretty previous probably problem project proper pull
        push put question quick ran rather re read ready real reason recent recommend related remain remember
        remove replace reply repo repository request require resolve rest result return review right root rule run
        running said same say second see seem seen send sent set setting several shall she should shouldn show
        side similar simple since single small so some something soon specific start stay step still stop such
        summary support sure take talk tell test than thank that the their them then there these they thing think
        this those though thought three through time to today too took top tried true try turn two under
        understand unless until up update us use user using ve verify version very via want was wasn way we well
        went were what when whenever where whether which while who whole why will with within without won work
        would wouldn write written wrong wrote yeah yes yet you your base branch checkout comment delete depth
        examine focus local notice outstanding redacted refactor pending section several various"""
    )
)

# Each tag, with its other spellings in lower case.
TECHNOLOGIES: dict[str, list[str]] = {
    **{
        name: []
        for name in _words(
            """airflow android angular ansible astro aws azure bash bazel bigquery biome bun cassandra clickhouse
            cloudflare cmake css cypress datadog dbt deno django duckdb elasticsearch electron elixir eslint
            fastapi firebase flutter gcp gitlab gradle grafana graphql grpc haskell homebrew html ios java
            javascript jenkins jest jwt kafka kotlin laravel linux llvm lua macos maven mcp minio mongodb mypy
            mysql nginx nix npm numpy oidc openapi opentelemetry pandas php playwright pnpm polars powershell
            prisma prometheus protobuf pydantic pytest python pytorch rabbitmq redis ruby ruff s3 scala sql
            sqlalchemy sqlite supabase svelte systemd tailwind tensorflow terraform typescript vercel vite vitest
            vue webpack wasm zig zod zsh"""
        )
    },
    "c++": ["cpp"],
    "c#": ["csharp", "dotnet"],
    "docker": ["dockerfile", "dockerfiles"],
    "github-actions": ["github actions", "github action"],
    "golang": ["goroutine", "goroutines"],
    "kubernetes": ["k8s", "kubectl"],
    "nextjs": ["next.js"],
    "nodejs": ["node.js"],
    "oauth": ["oauth2"],
    "postgres": ["postgresql", "psql", "pgbouncer"],
    "react-native": ["react native"],
    "vscode": ["vs code"],
    "websocket": ["websockets"],
}
# These are also plain words, so they count only with a capital.
CAPITALISED_TECHNOLOGIES = _words(
    "Celery Expo Express Flask Helm Rails React Rust Sentry Slack Snowflake Spark Stripe Swift Windows"
)
LANGUAGE_OF_SUFFIX = (
    {"py": "python", "ts": "typescript", "tsx": "typescript", "js": "javascript", "jsx": "javascript", "rs": "rust"}
    | {"go": "golang", "rb": "ruby", "kt": "kotlin", "cs": "c#", "cpp": "c++", "tf": "terraform", "sh": "bash"}
    | {name: name for name in _words("java swift php lua sql css html vue svelte scala zig nix")}
)
FILE_SUFFIXES = frozenset(LANGUAGE_OF_SUFFIX) | frozenset(
    _words("c h cc hpp mjs cjs scss md mdx rst txt json jsonl yaml yml toml ini cfg conf env lock xml csv proto ipynb")
)
# Programs whose first argument says what they do, and programs that say it alone.
TOOLS_WITH_VERBS = _words(
    "bun bundle cargo deno docker dotnet gh git gradle helm kubectl mise mvn npm npx pip pnpm poetry terraform uv yarn"
)
INSTALLERS = _words("pip pip3 uv poetry npm pnpm yarn bun cargo gem brew go")
TOOLS = _words("pytest mypy ruff eslint tsc jest vitest psql curl alembic tox")


def is_common(word: str) -> bool:
    """For a lower-case English word in any of its forms."""
    if word in COMMON_WORDS or len(word) < 2:
        return True
    if (stem := _ENDING.sub("", word)) == word:
        return False
    return not COMMON_WORDS.isdisjoint((stem, stem + "e", stem[:-1] if stem[-2:-1] == stem[-1:] else stem))
