"""Which sensors are worth mounting."""

from enginediag.evaluate.scores import Score
from enginediag.report.findings import baseline
from enginediag.wording import listed, share

LEAST_GAIN = 0.01  # of accuracy, for which a second sensor is worth its cable
LEAST_WEIGHT = 0.1


def sensor_advice(score: Score) -> str:
    """From the score of one pipeline, which holds each sensor's own beside the fused one."""
    sensors = dict(sorted(score["sensors"].items(), key=lambda item: -item[1]["accuracy"]))
    best, alone = next(iter(sensors.items()))
    useless = [name for name, own in sensors.items() if own["ci_low"] <= baseline(own)]
    if score["ci_low"] <= baseline(score) and best in useless:
        return "No sensor is shown to beat guessing."
    gains = score["accuracy"] > alone["accuracy"] + LEAST_GAIN
    worth = [
        name for name, own in sensors.items() if name == best or (gains and own["weight"] >= LEAST_WEIGHT)
    ]
    text = f"Worth mounting: {listed(worth)}. With {score['pipeline']}, '{best}' alone gets "
    text += f"{share(alone['accuracy'], 1)}, and all sensors together {share(score['accuracy'], 1)}."
    rates = [[own[name] for name in ("missed_fault_rate", "false_alarm_rate")] for own in (alone, score)]
    if rates[0] != rates[1] and None not in rates[0]:
        one, fused = (" and ".join(map(share, own)) for own in rates)
        text += f" Missed faults and false alarms are {one} with '{best}' alone, and {fused} together."
    if spare := [name for name in sensors if name not in worth and name not in useless]:
        text += f" {listed(spare)} added no accuracy here, but can stand in for a dead sensor."
    if unneeded := [name for name in useless if name not in worth]:
        text += f" Not shown to beat guessing alone: {listed(unneeded)}."
    return text
