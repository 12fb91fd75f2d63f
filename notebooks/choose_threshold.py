# %% [markdown]
# # Choose a threshold
#
# This tunes on the sample's labels. For your own, use `store = Backlore()` and `store.tune()`.

# %%
import tempfile

import polars as pl

from backlore import Backlore
from backlore.data import LABELS, SAMPLE

scratch = tempfile.TemporaryDirectory()
store = Backlore(scratch.name)
store.backfill(SAMPLE)

# %% [markdown]
# ## The decision, and the sweep behind it

# %%
tuning = store.tune(LABELS)
print(tuning.document["decision"], tuning.document["reason"], sep="\n")
print(tuning.sweep.filter(pl.col("threshold") % 1 == 0).select("threshold", "tp", "fp", "fn", "tn", "f1", "kept"))

# %% [markdown]
# ## The answer depends on what a mistake costs

# %%
objectives = {"a miss costs 5": {"miss_cost": 5}, "noise costs 5": {"noise_cost": 5}}
for name, objective in objectives.items():
    found = store.tune(LABELS, **objective).document
    print(f"{name}: best at {found['best_threshold']}, 95% within {found['interval']}")

# %% [markdown]
# ## Read the mistakes before trusting the number

# %%
print(tuning.mistakes(tuning.document["recommended_threshold"]).select("judged", "importance", "title").head(5))

# %% [markdown]
# ## Which features follow the labels?

# %%
labelled = store.features().join(tuning.sessions.select("id", "importance"), on="id").drop_nulls("importance")
by_feature = labelled.unpivot(index=["id", "importance"], variable_name="feature").group_by("feature")
print(by_feature.agg(correlation=pl.corr("value", "importance").round(2)).drop_nans().top_k(5, by="correlation"))

# %%
print(tuning.write())
