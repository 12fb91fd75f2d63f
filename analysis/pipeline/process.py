"""One transcript through the pipeline, with an account of its score."""

from backlore.analysis.pipeline.backfill import REFUSALS, Backfill, Request
from backlore.analysis.pipeline.version import Recipe
from backlore.analysis.pipeline.workers import analyse_batch
from backlore.errors import BackloreError
from backlore.home import Home
from backlore.warehouse.choices import choose
from backlore.warehouse.connection import Connection, Row, literal, reading
from backlore.warehouse.memories import describe
from backlore.writer.transaction import rehearsing


def process(home: Home, request: Request, *, verbose: bool = False) -> Row:
    run = Backfill(home, request)
    work, recipe = run.plan()
    batch = analyse_batch(work[0], recipe) if work else None
    if request.dry_run:
        with rehearsing(home) as store:
            choose(store.db, sorted(run.session_ids), space=request.space, threshold=request.threshold)
            if batch:
                run.write(store, batch)
                run.summary.count(batch.files[0])
            return _account(store.db, run, recipe, verbose)
    if batch:
        run.commit(batch)
    run.finish()
    with reading(home) as db:
        return _account(db, run, recipe, verbose)


def _account(db: Connection, run: Backfill, recipe: Recipe, verbose: bool) -> Row:
    if not run.session_ids:
        reason = next(iter(run.summary.skip_reasons), None) or run.summary.failures[0]["reason"]
        if reason not in REFUSALS:
            raise BackloreError(f"{run.request.paths[0]}: {reason}")
        nothing: Row = {"importance_score": None, "components": {}, "topics": [], "entities": []}
        return {**nothing, "stored": False, "memory_id": None, "reason": reason}
    memory = describe(db, min(run.session_ids))
    stored = memory["stored"] and not run.request.dry_run
    fields = (
        "importance_score",
        "components",
        "threshold",
        "title",
        "summary",
        "project",
        "space",
        "topics",
        "entities",
    )
    account = {name: memory[name] for name in fields}
    account |= {"stored": stored, "memory_id": memory["id"] if stored else None, "session_id": memory["id"]}
    if verbose:
        from backlore.analysis.scoring.quotes import quotes

        features = db.execute(
            f"SELECT name, value FROM feature_values WHERE id = {literal(memory['id'])} ORDER BY name"
        )
        account |= {"features": dict(features.fetchall()), "scorer": recipe.analyser.version}
        account["evidence"] = quotes(db, memory["id"])
    return account
