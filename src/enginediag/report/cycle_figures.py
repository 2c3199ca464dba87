"""Draws each state's orders and its cycle against crank angle, beside those of the healthy state."""

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from enginediag.analyze.views import AngleViews, angle_views
from enginediag.features.orders.features import running_speed
from enginediag.grouping import runs
from enginediag.io.recording import Recording
from enginediag.report.album import COLOURS, GREY, Album, short
from enginediag.settings.machine import MachineSettings
from enginediag.signals.angle import OrderSpectrum
from enginediag.signals.speed import Speed, revolutions_per_cycle
from enginediag.signals.take import Take

STATES_A_SHEET = 8
ROW_IN = 1.05
RANGE_DB = 60
HIGHEST_ORDER = 16
LONGEST_S = 12  # of a take, from where its speed is first known


def _views(take: Take, sensor: str, machine: MachineSettings) -> AngleViews | None:
    signal, speed = take.signals[sensor], running_speed(take, sensor, machine)
    if not (known := runs(np.isfinite(speed.rpm))):
        return None
    start_s = speed.time_s[known[0].start]
    if not take.speed:  # a tracked crank angle starts anew in each run
        longest = max(known, key=lambda run: run.stop - run.start)
        speed = Speed(speed.time_s[longest], speed.rpm[longest], speed.sample_rate)
        start_s = speed.time_s[0]
    samples = np.array(signal.samples[: round((start_s + LONGEST_S) * signal.sample_rate)])
    return angle_views(Recording(samples, signal.sample_rate), speed, revolutions_per_cycle(machine.strokes))


def draw_cycles(
    album: Album, takes: Mapping[str, Take], machine: MachineSettings, healthy: list[str]
) -> None:
    """`takes` has one for each state, the healthy first. States with no speed are left out."""
    first = next(iter(takes.values()))
    in_turns = bool(machine.strokes or first.speed or first.nominal_rpm)
    for number, sensor in enumerate(first.signals, start=1):
        views = {state: own for state, take in takes.items() if (own := _views(take, sensor, machine))}
        if not views:
            continue
        (base, reference), *others = views.items()
        origin = (
            "0° is cylinder 1's firing top dead centre."
            if reference.has_reference
            else "With no reference mark, each map is turned to fit best, and its angle names no cylinder."
        )
        caption = (
            f"One take of each state{f', by the sensor {sensor!r}' * bool(sensor)}, against "
            f"{'the healthy state, ' * (base in healthy)}'{base}', whose lines are grey. Left: the orders of "
            "the signal. Middle: those of its envelope. Right: each band's level over the cycle, for the "
            f"first state as it is and for the others as their change from it. {origin}"
        )
        for sheet, start in enumerate(range(0, max(len(others), 1), STATES_A_SHEET - 1), start=1):
            shown = dict([(base, reference), *others[start : start + STATES_A_SHEET - 1]])
            name = "cycles" + f"_sensor{number}" * (number > 1) + f"_{sheet}" * (sheet > 1)
            with album.figure(name, "cycles", caption, 0.75 + ROW_IN * len(shown)) as figure:
                _rows(figure, shown, reference, in_turns)


def _rows(figure: Figure, views: dict[str, AngleViews], reference: AngleViews, in_turns: bool) -> None:
    grid = figure.subplots(len(views), 3, sharex="col", sharey="col", squeeze=False)
    _spectra(grid[:, 0], [own.orders for own in views.values()])
    _spectra(grid[:, 1], [own.envelope_orders for own in views.values()])
    (start, end), reach = reference.edges_deg[[0, -1]], float(np.abs(reference.band_db).max())
    for (left, _, right), (state, own) in zip(grid, views.items(), strict=True):
        left.set_title(short(state), loc="left")
        left.set_ylabel("dB")
        levels = own.band_db if own is reference else own.band_db_aligned_to(reference) - reference.band_db
        extent = (start, end, -0.5, len(levels) - 0.5)
        image = right.imshow(levels, origin="lower", extent=extent, cmap="RdBu_r", vmin=-reach, vmax=reach)
    left, middle, right = grid[-1]
    right.set_yticks(range(0, len(levels), 2), [f"{hz:.0f} Hz" for hz in reference.band_centres_hz[::2]])
    right.set(xticks=np.linspace(0, end - start, 5), xlim=(start, end))
    right.set_xlabel("Crank angle (°)" if in_turns else "Angle in the cycle (°)")
    left.set_xlabel("Order" if in_turns else "Harmonic of the cycle")
    middle.set_xlabel("Envelope order" if in_turns else "Envelope harmonic")
    figure.colorbar(image, ax=grid, label="dB", aspect=12 + 5 * len(views))


def _spectra(column: Iterable[Axes], spectra: list[OrderSpectrum]) -> None:
    """Each in a row of its own, over the first in grey."""
    curves = [
        (orders[orders <= HIGHEST_ORDER], 20 * np.log10(amplitude[orders <= HIGHEST_ORDER] + 1e-30))
        for orders, amplitude in spectra
    ]
    levels = np.concatenate([own for _, own in curves])
    for axes, curve in zip(column, curves, strict=True):
        axes.plot(*curves[0], color=GREY)
        if curve is not curves[0]:
            axes.plot(*curve, color=COLOURS[1], alpha=0.85)
        axes.set(ylim=(max(levels.min(), levels.max() - RANGE_DB), levels.max() + 2), xlim=(0, HIGHEST_ORDER))
