"""`usage`"""

import click

from backlore.analytics.figures import LIST_PRICES, compact, counted, dollars
from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_rows, wants_json
from backlore.cli.reporting import pass_filters
from backlore.home import Home
from backlore.model.selection import Selection
from backlore.terminal import say

_GROUPS = ("day", "week", "month", "model", "project", "client", "user", "session")


@click.command()
@click.option("--by", type=click.Choice(_GROUPS), default="day", show_default=True, help="What each row sums.")
@json_option
@pass_home
@pass_filters
def usage(home: Home, selection: Selection, by: str, as_json: bool) -> None:
    """Show tokens and what they cost at list prices, subagents included."""
    from backlore.analytics.prices import priced_snapshot
    from backlore.warehouse.usage import TOTAL, spending

    with priced_snapshot(home) as db:
        found, [total] = spending(db, selection, by), spending(db, selection, TOTAL)
    if wants_json(as_json) or not found:
        print_rows(found, as_json)
    else:
        shown = [
            {
                by: each.name or "(none)",
                "sessions": each.sessions,
                "input": compact(each.input_tokens),
                "output": compact(each.output_tokens),
                "cache read": compact(each.cache_read_tokens),
                "cache write": compact(each.cache_write_tokens),
                "cost": dollars(each.cost_usd) + "+" * bool(each.cost_usd is not None and each.unpriced_requests),
            }
            for each in (*found, total)
        ]
        print_rows(shown, as_json)
        say(LIST_PRICES)
    if total.unpriced_requests:
        say(
            f"Costs leave out {counted(total.unpriced_requests, 'request')} to unpriced models: "
            f"{', '.join(total.unpriced_models)}. Set their prices under [prices] in {home.config}"
        )
