# %% [markdown]
# # Explore the warehouse
#
# This takes the sample into a scratch store. For your own history, use `store = Backlore()` instead.

# %%
import tempfile

import polars as pl

from backlore import Backlore
from backlore.data import SAMPLE

scratch = tempfile.TemporaryDirectory()
store = Backlore(scratch.name)
store.backfill(SAMPLE)

# %% [markdown]
# ## Where is the lasting work?

# %%
sessions = store.sql("FROM sessions")
print(
    sessions.group_by("project")
    .agg(sessions=pl.len(), kept=pl.col("stored").sum(), median_score=pl.col("importance_score").median())
    .sort("sessions", descending=True)
)

# %% [markdown]
# ## Short sessions that score high
#
# Length is not value: these would be the first to go under a rule of "keep the long ones".

# %%
short = sessions.filter(pl.col("prompts") <= 2, pl.col("tool_calls") <= 5)
print(short.top_k(5, by="importance_score").select("importance_score", "prompts", "tool_calls", "title"))

# %% [markdown]
# ## What does a kept session cost?

# %%
print(
    store.sql("""
        SELECT model, count(DISTINCT session_id) AS sessions, sum(output_tokens)::BIGINT AS output_tokens,
            round(sum(output_tokens) FILTER (stored) / sum(output_tokens), 2) AS share_in_kept_sessions
        FROM usage JOIN sessions USING (session_id) GROUP BY model ORDER BY output_tokens DESC
    """)
)

# %% [markdown]
# ## Which failures come back?

# %%
print(
    store.sql("""
        SELECT error, count(DISTINCT session_id) AS sessions FROM tool_calls WHERE error IS NOT NULL
        GROUP BY error HAVING sessions > 1 ORDER BY sessions DESC
    """)
)

# %% [markdown]
# The history report has these and more. Give it a folder of your own to keep it.

# %%
print(store.report())
