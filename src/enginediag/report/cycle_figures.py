"""Draws each state's orders and its cycle against crank angle, beside those of the healthy state."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from enginediag.features.orders.features import running_speed
from enginediag.features.orders.views import CycleViews, cycle_views
from enginediag.report.album import COLOURS, GREY, Album, short
from enginediag.settings.machine import MachineSettings
from enginediag.signals.take import Take

STATES_A_SHEET = 8
ROW_IN = 1.05
RANGE_DB = 60


def draw_cycles(
    album: Album, takes: Mapping[str, Take], machine: MachineSettings, healthy: list[str]
) -> None:
    """`takes` has one for each state, the healthy first. States with no speed are left out."""
    first = next(iter(takes.values()))
    in_turns = bool(machine.strokes or first.speed or first.nominal_rpm)
    for number, sensor in enumerate(first.signals, start=1):
        views = {}
        for state, take in takes.items():
            signal, speed = take.signals[sensor], running_speed(take, sensor, machine)
            if own := cycle_views(signal.samples, signal.sample_rate, speed, strokes=machine.strokes):
                views[state] = own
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


def _rows(figure: Figure, views: dict[str, CycleViews], reference: CycleViews, in_turns: bool) -> None:
    grid = figure.subplots(len(views), 3, sharex="col", sharey="col", squeeze=False)
    whole = 2 * reference.angles_deg[-1] - reference.angles_deg[-2]
    reach = float(np.abs(reference.map_db).max())
    for (left, middle, right), (state, own) in zip(grid, views.items(), strict=True):
        for axes, name in ((left, "spectrum_db"), (middle, "envelope_spectrum_db")):
            axes.plot(reference.orders, getattr(reference, name), color=GREY)
            if own is not reference:
                axes.plot(own.orders, getattr(own, name), color=COLOURS[1], alpha=0.85)
            levels = np.array([getattr(one, name) for one in views.values()])
            axes.set(
                ylim=(max(levels.min(), levels.max() - RANGE_DB), levels.max() + 2), xlim=(0, own.orders[-1])
            )
        left.set_title(short(state), loc="left")
        left.set_ylabel("dB")
        levels = own.map_db if own is reference else own.aligned_to(reference).map_db - reference.map_db
        extent = (0, whole, 0, len(levels))
        image = right.imshow(levels, origin="lower", extent=extent, cmap="RdBu_r", vmin=-reach, vmax=reach)
    edges = range(0, len(reference.band_edges_hz), 2)
    right.set_yticks(edges, [f"{reference.band_edges_hz[edge]:.0f} Hz" for edge in edges])
    right.set(
        xticks=np.linspace(0, whole, 5), xlabel="Crank angle (°)" if in_turns else "Angle in the cycle (°)"
    )
    left.set_xlabel("Order" if in_turns else "Harmonic of the cycle")
    middle.set_xlabel("Envelope order" if in_turns else "Envelope harmonic")
    figure.colorbar(image, ax=grid, label="dB", aspect=12 + 5 * len(views))
