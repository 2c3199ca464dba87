"""A model's verdict on a take."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from enginediag.arrays import Floats
from enginediag.errors import InputError
from enginediag.features.recipe import Recipe
from enginediag.features.spectrum import without_tilt
from enginediag.models.calibration import confidence
from enginediag.pipeline.trained import Trained, fuse_sensors
from enginediag.signals.speed import Speed
from enginediag.signals.take import Take
from enginediag.signals.windows import Spans, cut_by_time, require_window

UNKNOWN = "unknown"
DEAD_SHARE = 0.03  # of the quietest RMS in training: 30 dB down is a broken cable, not a change of gain


@dataclass(frozen=True)
class Diagnosis:
    recording: str
    pipeline: str
    diagnosis: str  # a state, or `unknown`
    healthy: bool
    confidence: float
    agreement: float  # the share of windows that, alone, give this diagnosis
    novelty: float  # above 1 is unlike anything trained on
    nearest_state: str
    validation: str
    false_alarm_rate: float | None
    probabilities: dict[str, float]
    changed_bands: list[dict[str, float]]
    warnings: list[str]
    timeline: dict[str, Any] = field(repr=False)


def mean_probabilities(probabilities: Floats) -> Floats:
    """Over the windows that could be classified. All are 0 where there is none."""
    return np.nan_to_num(probabilities).sum(axis=0) / max(np.count_nonzero(~np.isnan(probabilities[:, 0])), 1)


def decide(states: list[str], mean: Floats, novelty: float, flag_unknown: bool) -> str:
    """Held-out verdicts and real ones are both made here."""
    unfamiliar = novelty > 1 and (flag_unknown or len(states) == 1)
    return UNKNOWN if unfamiliar or not mean.any() else states[mean.argmax()]


def band_text(bands: list[dict[str, float]]) -> str:
    return "; ".join("{low_hz:.0f} to {high_hz:.0f} Hz {change_db:+.1f} dB".format(**band) for band in bands)


def diagnose_take(trained: Trained, name: str, take: Take) -> Diagnosis:
    card, states = trained.card, trained.card["states"]
    spectrum = Recipe("spectrum", card["novelty"]["window_s"], {})
    parts = next(iter(trained.sensors.values())).parts
    window_s = parts[0].recipe.window_s if parts else spectrum.window_s
    take, warnings = _usable(trained, name, take, [spectrum.window_s, window_s])
    take, without_speed = _as_trained(trained, take)
    warnings += without_speed

    spectra = {sensor: without_tilt(spectrum.transform(take, sensor)) for sensor in take.signals}
    novelties = {sensor: trained.sensors[sensor].detector.score(x) for sensor, x in spectra.items()}
    oddest = max(novelties, key=novelties.__getitem__)
    detector, novelty, outline = (
        trained.sensors[oddest].detector,
        novelties[oddest],
        take.signals[oddest].outline,
    )
    window_novelty = detector.window_scores(spectra[oddest])

    spans = cut_by_time(outline, window_s)
    probabilities = _probabilities(trained, name, take, spans) if parts else np.ones((len(spans.numbers), 1))
    mean, classified = mean_probabilities(probabilities), ~np.isnan(probabilities[:, 0])
    votes, nearest = probabilities[classified].argmax(axis=1), int(mean.argmax())
    diagnosis = decide(states, mean, novelty, card["flag_unknown"])
    if not classified.any():
        warnings.append("No speed was found, and this model needs one.")
    if parts and diagnosis != UNKNOWN:
        sureness, agreeing = confidence(card["calibration"], mean[nearest]), votes == nearest
    else:
        # The share of held-out known takes that look more familiar than this one, or than the threshold.
        known = np.array(card["novelty"]["held_out_scores"])
        sureness = (np.sum(known <= max(novelty, 1)) + 1) / (len(known) + 2)
        agreeing = (window_novelty > 1) == (diagnosis == UNKNOWN)
    return Diagnosis(
        recording=name,
        pipeline=card["pipeline"],
        diagnosis=diagnosis,
        healthy=diagnosis in card["healthy"],
        confidence=float(sureness),
        agreement=float(agreeing.mean()),
        novelty=float(novelty),
        nearest_state=states[nearest] if classified.any() else UNKNOWN,
        validation=card["validation"],
        false_alarm_rate=card["false_alarm_rate"],
        probabilities=dict(zip(states, mean.tolist(), strict=True)),
        changed_bands=detector.changed_bands(spectra[oddest]),
        warnings=warnings,
        timeline={
            "start_s": spans.starts_s(outline)[classified].tolist(),
            "state": [states[vote] for vote in votes],
            "probability": probabilities[classified].max(axis=1).tolist(),
            "novelty_start_s": spectrum.cut(take, oddest).starts_s(outline).tolist(),
            "novelty": window_novelty.tolist(),
        },
    )


def _usable(trained: Trained, name: str, take: Take, windows_s: list[float]) -> tuple[Take, list[str]]:
    """The take without its dead sensors, unless all are dead: silence is a finding, not an error."""
    for signal in take.signals.values():
        require_window(name, signal.outline, max(windows_s))
    sounding = {
        sensor: signal
        for sensor, signal in take.signals.items()
        if all(len(cut_by_time(signal.outline, window_s).numbers) for window_s in windows_s)
    }
    if not sounding:
        return replace(
            take, signals={sensor: s.with_silence_kept() for sensor, s in take.signals.items()}
        ), []
    live = sounding
    if len(sounding) > 1:
        floors = {sensor: DEAD_SHARE * trained.sensors[sensor].mounting.least_rms for sensor in sounding}
        live = {sensor: s for sensor, s in sounding.items() if s.samples.std() > floors[sensor]} or sounding
    dead = [sensor for sensor in take.signals if sensor not in live]
    warnings = [f"The sensor '{sensor}' is dead, so the verdict rests on the others." for sensor in dead]
    return replace(take, signals=live), warnings


def _as_trained(trained: Trained, take: Take) -> tuple[Take, list[str]]:
    """Without strokes or a tacho, a cycle is a turn near the nominal speed, or else the signal's own period.

    The two can differ, so a take must find its cycle the way that the training takes did.
    """
    if trained.config.machine.strokes or take.speed:
        return take, []
    if not trained.card["nominal_rpm"]:
        return replace(take, nominal_rpm=None), []
    if take.nominal_rpm or not any(
        p.recipe.feature.uses_speed for s in trained.sensors.values() for p in s.parts
    ):
        return take, []
    no_speed = Speed(np.array([0.0, 1.0]), np.full(2, np.nan))
    return replace(take, speed=no_speed), [
        "The orders were left out: the model needs the nominal rpm for them."
    ]


def _probabilities(trained: Trained, name: str, take: Take, spans: Spans) -> Floats:
    """Fused, for the windows of `spans`. A sensor has no say in those where it is silent or has ended."""
    by_sensor: dict[str, list[Floats]] = {sensor: [] for sensor in take.signals}
    for sensor, of_parts in by_sensor.items():
        for part in trained.sensors[sensor].parts:
            own = part.recipe.cut(take, sensor)
            _, rows, own_rows = np.intersect1d(spans.numbers, own.numbers, return_indices=True)
            of_parts.append(np.full((len(spans.numbers), len(part.states)), np.nan))
            try:
                of_parts[-1][rows] = part.probabilities(take, sensor, own)[own_rows]
            except ValueError as error:  # files of two version 1 models, which have no checksums
                raise InputError(f"{name}: the model cannot be applied to it. {error}") from error
    return fuse_sensors(by_sensor, {sensor: own.say for sensor, own in trained.sensors.items()})
