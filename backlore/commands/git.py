"""`ingest log` and `git-hook`"""

from typing import Any

import click

from backlore.cli.flows import run_flow
from backlore.cli.options import dry_run_option, json_option, pass_home, since_option, space_option, threshold_option
from backlore.cli.output import print_record, progress_bar
from backlore.home import Home

_DEFAULT_COUNT = 10
_repo_option = click.option("--repo", "--cwd", default=".", metavar="DIR", help="The repository, if not this one.")


@click.group()
def ingest() -> None:
    """Take in git history."""


@ingest.command()
@click.option("--count", type=click.IntRange(1, 10**9), metavar="N", help="The newest N commits.  [default: 10]")
@click.option("--all", "everything", is_flag=True, help="The whole history of HEAD and the local branches.")
@_repo_option
@space_option("Put these commits in this space, and keep them there.")
@threshold_option
@since_option("Only commits written from this time on, however many.")
@dry_run_option
@click.option("--prefect", is_flag=True, help="Run as a Prefect flow, on PREFECT_API_URL if that is set.")
@json_option
@pass_home
def log(home: Home, count: int | None, everything: bool, repo: str, prefect: bool, as_json: bool, **given: Any) -> None:
    """Take in a repository's commits. Those that explain themselves become memories."""
    from backlore.git.ingest import GitIngest
    from backlore.git.program import open_repository
    from backlore.git.request import GitRequest

    if count and everything:
        raise click.UsageError("give --count or --all, not both")
    repository = open_repository(repo)
    request = GitRequest(count if everything or given["since"] else count or _DEFAULT_COUNT, everything, **given)
    if prefect:
        summary = run_flow(home, "flows.git:ingest_log", repo=repository.root, request=vars(request))
    else:
        with progress_bar("Reading commits") as on_progress:
            summary = GitIngest(home, repository, request).run(on_progress)
    print_record(vars(summary), as_json)


@click.command()
@click.option("--remove", is_flag=True, help="Take the hook out again.")
@_repo_option
@click.option("--force", is_flag=True, hidden=True, expose_value=False)  # Memorix needs it to skip a question
@json_option
@pass_home
def git_hook(home: Home, remove: bool, repo: str, as_json: bool) -> None:
    """Take in each new commit of a repository, in the background, from a post-commit hook."""
    from backlore.git import hook
    from backlore.git.program import open_repository

    repository = open_repository(repo)
    changed = hook.remove(repository) if remove else hook.install(home, repository)
    print_record({"hook": str(hook.hook_path(repository)), "installed": not remove, "changed": changed}, as_json)
