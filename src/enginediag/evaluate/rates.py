"""How often whole verdicts are wrong in the ways that a test stand is judged on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from enginediag.arrays import Indices
from enginediag.diagnose.verdict import UNKNOWN
from enginediag.evaluate.statistics import interval

RATES = ("missed_fault_rate", "false_alarm_rate", "unknown_rate")


def verdict_rates(
    labels: Sequence[str], verdicts: Sequence[str], healthy: Sequence[str], units: Indices
) -> dict[str, Any]:
    """Each rate, or None where no recording could show it, with its count and 95% interval under `details`.

    A missed fault is a faulty recording called healthy. A false alarm is a healthy one called anything else.

    >>> rates = verdict_rates(["ok", "ok", "leak"], ["ok", "unknown", "ok"], ["ok"], np.arange(3))
    >>> rates["missed_fault_rate"], rates["false_alarm_rate"], rates["details"]["unknown_rate"]["count"]
    (1.0, 0.5, 1)
    """
    truth, said = np.array(labels, object), np.array(verdicts, object)
    is_healthy, called_healthy = (
        np.array([one in healthy for one in own], bool) for own in (labels, verdicts)
    )
    everything = np.ones(len(truth), bool)
    events = {
        "verdict_accuracy": (said == truth, everything),
        "missed_fault_rate": (called_healthy, ~is_healthy & bool(healthy)),
        "false_alarm_rate": (~called_healthy, is_healthy),
        "unknown_rate": (said == UNKNOWN, everything),
    }
    rates: dict[str, Any] = {"details": {}}
    for name, (happened, among) in events.items():
        rates[name] = float(happened[among].mean()) if among.any() else None
        if among.any():
            low, high = interval(happened[among].astype(float), units[among])
            counts = {"count": int(happened[among].sum()), "of": int(among.sum())}
            rates["details"][name] = counts | {"ci_low": low, "ci_high": high}
    return rates
