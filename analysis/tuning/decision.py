"""Whether to move the threshold, and where."""

from typing import Any

from backlore.analysis.tuning.bootstrap import RESAMPLES, Bootstrap
from backlore.analysis.tuning.objective import Objective
from backlore.analysis.tuning.sweep import THRESHOLDS, position

# A change must beat the current threshold on held-out sessions this many times as often as it loses.
_WINS_PER_LOSS = 2


def no_change(current: float, reason: str) -> dict[str, Any]:
    return {
        "recommended_threshold": current,
        "reason": reason,
        "best_threshold": None,
        "interval": None,
        "held_out": None,
    }


def decide(tuned: Bootstrap, incumbent: Bootstrap, current: float, objective: Objective) -> dict[str, Any]:
    """`incumbent` holds the scores in use. `tuned` is the same object, unless a new scorer is proposed."""
    now, best, merit = position(current), float(THRESHOLDS[tuned.best]), tuned.whole["merit"]
    gains = tuned.held_out()["merit"] - incumbent.held_out(now)["merit"]
    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    record = f"did better than {current} in {wins / RESAMPLES:.0%} of resamples and worse in {losses / RESAMPLES:.0%}"
    choice = current
    if objective.floor and merit[tuned.best] < 0:
        reason = f"No threshold reaches a {objective.floor[0]} of {objective.floor[1]:g} on these labels."
    elif tuned is incumbent and merit[now] == merit[tuned.best]:
        reason = f"No threshold does better than {current} on these labels."
    elif objective.floor:
        met = tuned.judgement()["floor_met"]
        choice, reason = best, f"It meets the floor here, and on held-out sessions in {met:.0%} of resamples."
    elif gains.mean() > 0 and wins >= _WINS_PER_LOSS * losses:
        choice, reason = best, f"On held-out sessions it {record}."
    else:
        reason = f"{best} fits these labels best, but on held-out sessions tuning {record}."
    return {
        "recommended_threshold": choice,
        "reason": reason,
        "best_threshold": best,
        "interval": tuned.threshold_interval(),
        "held_out": {"current": incumbent.judgement(now), "tuned": tuned.judgement()},
    }
