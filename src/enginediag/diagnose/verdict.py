"""A model's verdict on a take."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from enginediag.arrays import Floats, Indices, Singles
from enginediag.diagnose.decision import UNKNOWN, Decision, Votes, decide
from enginediag.diagnose.evidence import Crank, changed_bands, evidence
from enginediag.diagnose.findings import Findings, Windows, examine, gap_windows, worst_of
from enginediag.diagnose.quality import NO_SIGNAL, is_badly_clipped, usable
from enginediag.diagnose.reading import NewTake
from enginediag.diagnose.speed import as_trained, median_rpm, range_warnings
from enginediag.errors import InputError
from enginediag.features.orders.features import running_speed
from enginediag.features.recipe import Recipe
from enginediag.features.vitals import LEVEL, RPM, SPECTRUM, cycle_strokes, is_hinted, vitals
from enginediag.models.calibration import at_most, confidence
from enginediag.models.checks.patterns import mean_row
from enginediag.pipeline.trained import Trained, fuse_sensors
from enginediag.signals.speed import revolutions_per_cycle
from enginediag.signals.tacho import ReferencedSpeed
from enginediag.signals.take import Take
from enginediag.signals.windows import Batch, cut_by_time
from enginediag.wording import share

__all__ = ["NOT_RUNNING", "UNKNOWN", "Diagnosis", "band_text", "diagnose_take", "segment_text"]

NOT_RUNNING = "not running"
_CLIPPED_CONFIDENCE = 0.5
_NO_SIGNAL_DB = 20.0  # below the quietest training take


@dataclass(frozen=True)
class Diagnosis:
    recording: str
    pipeline: str
    diagnosis: str  # a state, or `unknown`
    healthy: bool
    confidence: float
    agreement: float  # the share of windows that, alone, give this diagnosis
    novelty: float  # above 1 is unlike the training takes of the nearest state
    nearest_state: str
    rpm: float | None
    rms: float  # while the machine runs, of the first sensor that works
    segments: list[dict[str, Any]]  # `start_s`, `end_s` and `state`, end to end
    evidence: list[str]  # what differs from healthy
    warnings: list[str]
    validation: str
    false_alarm_rate: float | None
    probabilities: dict[str, float]
    changed_bands: list[dict[str, float]]
    timeline: dict[str, Any] = field(repr=False)


def band_text(bands: list[dict[str, float]]) -> str:
    return "; ".join("{low_hz:.0f} to {high_hz:.0f} Hz {change_db:+.1f} dB".format(**band) for band in bands)


def segment_text(segments: list[dict[str, Any]]) -> str:
    return "; ".join("{start_s:g} to {end_s:g} s {state}".format(**segment) for segment in segments)


def diagnose_take(trained: Trained, name: str, given: NewTake) -> Diagnosis:
    card, states = trained.card, trained.card["states"]
    parts = next(iter(trained.sensors.values())).parts
    novelty_s = card["novelty"]["window_s"]
    window_s = parts[0].recipe.window_s if parts else novelty_s
    given, warnings = usable(trained, name, given, [novelty_s, window_s])
    take, without_speed = as_trained(trained, given)

    windows = {sensor: _windows(trained, take, sensor) for sensor in take.signals}
    by_sensor = {
        sensor: examine(trained.sensors[sensor].detector, [own], novelty_s, len(states))[0]
        for sensor, own in windows.items()
    }
    findings, healthy = worst_of(list(by_sensor.values())), np.isin(states, card["healthy"])
    votes = _votes(trained, name, take, windows, window_s)
    decision = decide(findings, votes, healthy)
    is_clipped = is_badly_clipped(trained, given)
    if NO_SIGNAL in warnings or (is_clipped and healthy[decision.nearest]):
        decision = replace(decision, is_known=False)
    diagnosis = decision.diagnosis(states, card["flag_unknown"])
    is_healthy = decision.is_known and diagnosis in card["healthy"]

    first = next(iter(take.signals))
    running = _rows_in(windows[first], by_sensor[first].numbers)
    rms, offset_s = (
        np.sqrt(np.mean(10 ** (running[:, LEVEL] / 10.0), dtype=float)),
        take.signals[first].outline.offset_s,
    )
    detector, tracked_rpm = trained.sensors[first].detector, median_rpm(running[:, RPM].astype(float))
    warnings += without_speed + range_warnings(
        tracked_rpm, detector.rpm_range, is_hinted(take, trained.config)
    )
    if not len(votes.centres_s):
        warnings.append("No speed was found, and this model needs one.")
    if (
        NO_SIGNAL not in warnings
        and not decision.is_known
        and running[:, LEVEL].max() < detector.quietest_db - _NO_SIGNAL_DB
    ):
        warnings.append(NO_SIGNAL)
    bands, differences = _differences(
        trained, take, windows, by_sensor, findings.numbers[decision.places], decision
    )
    if decision.is_split(healthy):
        faulty = decision.probabilities[~healthy].sum()
        differences.insert(0, f"The faults together are likelier than healthy, at {share(faulty)}.")
    if NO_SIGNAL in warnings:
        differences = [NO_SIGNAL]

    of_windows = findings.of_windows[1, :, decision.nearest if decision.rest is None else decision.rest]
    agreement = decision.cues.agreement
    if diagnosis == UNKNOWN or not parts:
        agreement = float(np.mean((of_windows[decision.places] > 1) == (diagnosis == UNKNOWN)))
    sureness = _confidence(card, decision, diagnosis)
    return Diagnosis(
        recording=name,
        pipeline=card["pipeline"],
        diagnosis=diagnosis,
        healthy=is_healthy,
        confidence=min(sureness, _CLIPPED_CONFIDENCE) if is_clipped else sureness,
        agreement=agreement,
        novelty=decision.novelty,
        nearest_state=states[decision.nearest] if len(votes.centres_s) else UNKNOWN,
        rpm=_stated_rpm(trained, given, take, tracked_rpm),
        rms=round(float(rms), 12),
        segments=_segments(card, findings, decision, offset_s),
        evidence=[] if is_healthy else differences,
        warnings=warnings,
        validation=card["validation"],
        false_alarm_rate=card["false_alarm_rate"],
        probabilities=dict(zip(states, decision.probabilities.tolist(), strict=True)),
        changed_bands=bands,
        timeline={
            "start_s": (offset_s + votes.centres_s - window_s / 2).round(9).tolist(),
            "state": [states[vote] for vote in votes.probabilities.argmax(axis=1)],
            "probability": votes.probabilities.max(axis=1).tolist(),
            "novelty_start_s": (offset_s + findings.numbers * novelty_s).tolist(),
            "novelty": of_windows.tolist(),
        },
    )


def _windows(trained: Trained, take: Take, sensor: str) -> Windows:
    window_s, signal = trained.card["novelty"]["window_s"], take.signals[sensor]
    spans = cut_by_time(signal.outline, window_s)
    if trained.sensors[sensor].detector.follows_speed:
        rows = Recipe("vitals", window_s, trained.card["settings"]).transform(take, sensor, spans)
    else:
        rows = np.concatenate([vitals(Batch(signal, part), None) for part in spans.in_batches()])
    return Windows(rows, spans.numbers, gap_windows(signal.outline, window_s))


def _rows_in(windows: Windows, numbers: Indices) -> Singles:
    kept = np.isin(windows.numbers, numbers)
    return windows.rows[kept] if kept.any() else windows.rows


def _votes(trained: Trained, name: str, take: Take, windows: dict[str, Windows], window_s: float) -> Votes:
    """Fused. A sensor has no say in the windows where it is silent or has ended."""
    spans = {sensor: cut_by_time(signal.outline, window_s) for sensor, signal in take.signals.items()}
    numbers = np.unique(np.concatenate([own.numbers for own in spans.values()]))
    if len(trained.card["states"]) == 1:
        return Votes.of(numbers, window_s, np.ones((len(numbers), 1)))
    by_sensor: dict[str, list[Floats]] = {sensor: [] for sensor in take.signals}
    for sensor, of_parts in by_sensor.items():
        for part in trained.sensors[sensor].parts:
            try:
                if part.recipe.name == "spectrum":  # the detector has it already
                    found = part.classify([windows[sensor].rows[:, SPECTRUM]])
                else:
                    found = part.probabilities(take, sensor, spans[sensor])
            except ValueError as error:  # files of two version 1 models, which have no checksums
                raise InputError(f"{name}: the model cannot be applied to it. {error}") from error
            of_parts.append(np.full((len(numbers), len(part.states)), np.nan))
            of_parts[-1][np.searchsorted(numbers, spans[sensor].numbers)] = found
    says = {sensor: own.say for sensor, own in trained.sensors.items()}
    return Votes.of(numbers, window_s, fuse_sensors(by_sensor, says))


def _confidence(card: dict[str, Any], decision: Decision, diagnosis: str) -> float:
    typical = card["novelty"]["typical"]
    if diagnosis != UNKNOWN and len(card["states"]) > 1:
        return confidence(card["calibration"], decision.cues, typical)
    # The share of held-out known takes that look more familiar than this one, or than the threshold.
    known = np.array(card["novelty"]["held_out_scores"])
    below = float(np.sum(known <= max(decision.novelty, 1)) + 1) / (len(known) + 2)
    return below if diagnosis == UNKNOWN else min(below, at_most(decision.novelty, typical))


def _stated_rpm(trained: Trained, given: Take, take: Take, tracked_rpm: float | None) -> float | None:
    if is_hinted(take, trained.config) and tracked_rpm:
        return tracked_rpm
    if given.nominal_rpm or given.speed:
        return median_rpm(running_speed(given, next(iter(given.signals)), trained.config.machine).rpm)
    return None


def _segments(
    card: dict[str, Any], findings: Findings, decision: Decision, offset_s: float
) -> list[dict[str, Any]]:
    states = card["states"]
    said = np.full(len(findings.numbers), decision.diagnosis(states, card["flag_unknown"]), object)
    if decision.rest is not None:
        said[:] = states[decision.rest]
    for fault in decision.faults:
        said[fault.places] = fault.diagnosis(states, flag_unknown=True)
    by_number = dict.fromkeys(findings.left_out.tolist(), NOT_RUNNING) | dict(
        zip(findings.numbers.tolist(), said, strict=True)
    )
    runs = [(state, list(own)) for state, own in groupby(sorted(by_number), by_number.__getitem__)]
    return [
        {
            "start_s": round(offset_s + own[0] * findings.window_s, 9),
            "end_s": round(offset_s + (own[-1] + 1) * findings.window_s, 9),
            "state": state,
        }
        for state, own in runs
    ]


def _differences(
    trained: Trained,
    take: Take,
    windows: dict[str, Windows],
    findings: dict[str, Findings],
    numbers: Indices,
    decision: Decision,
) -> tuple[list[dict[str, float]], list[str]]:
    """The changed bands and the evidence, from the sensor that lies farthest from healthy."""
    card, config = trained.card, trained.config
    usual = [card["states"].index(state) for state in card["healthy"]] or [decision.nearest]
    sensor = max(findings, key=lambda name: findings[name].of_whole[0, usual].min())
    state = usual[findings[sensor].of_whole[0, usual].argmin()]
    detector, rows = trained.sensors[sensor].detector, _rows_in(windows[sensor], numbers)
    row = mean_row(rows)
    expected, checks = detector.compare(row, len(rows), state)
    nearest = expected if state == decision.nearest else detector.compare(row, len(rows), decision.nearest)[0]
    turns = revolutions_per_cycle(cycle_strokes(config.machine.strokes)) if is_hinted(take, config) else None
    crank = Crank(
        turns,
        isinstance(take.speed, ReferencedSpeed) and bool(config.machine.strokes),
        config.machine.firing_order,
    )
    than = "the healthy takes" if card["healthy"] and "bands" in checks else "the nearest training takes"
    found = evidence(row, expected, checks, detector.edges_hz, crank, than)
    return changed_bands(row, nearest, detector.edges_hz), [
        f"Sensor '{sensor}': {text}" if sensor else text for text in found
    ]
