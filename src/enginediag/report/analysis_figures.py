"""The pictures of one analysed recording."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MultipleLocator, NullLocator

from enginediag.analyze.analysis import Analysis
from enginediag.analyze.balance import Balance
from enginediag.analyze.cycles import cycle_degrees, cycle_times
from enginediag.analyze.summary import LOW_HARMONICS, strongest_lines
from enginediag.analyze.views import AngleViews
from enginediag.arrays import Floats
from enginediag.report.album import COLOURS, GREY, Album, short
from enginediag.signals.angle import OrderSpectrum
from enginediag.signals.tacho import FINE_WHEEL, ReferencedSpeed

BLUE, RED = COLOURS[:2]
PALE = "#b9d6e8"
MOST_POINTS, MOST_ROWS = 1500, 400


def _extremes(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Few enough points to draw, with every peak and trough kept."""
    if len(x) <= 2 * MOST_POINTS:
        return x, y
    starts = np.linspace(0, len(x), MOST_POINTS, endpoint=False).astype(int)
    return x[starts].repeat(2), np.c_[np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)].ravel()


def _with_unit(name: str, analysis: Analysis) -> str:
    return f"{name} [{short(analysis.signal.unit)}]" if analysis.signal and analysis.signal.unit else name


def _angle_axis(axes: Axes, analysis: Analysis) -> None:
    whole = 360 * analysis.revolutions
    if isinstance(analysis.speed, ReferencedSpeed):
        label = "Crank angle after the reference mark [°]"
    else:
        turning = "Crank" if analysis.setup.engine_strokes else "Shaft"
        label = f"{turning if analysis.setup.states_rpm else 'Cycle'} angle from an arbitrary start [°]"
    count = analysis.setup.cylinder_count or 1
    step = whole / count if 2 < count <= 12 else whole / 8
    axes.set(xlabel=label, xticks=np.arange(0, whole + 1, step).round())
    axes.set_xlim(*cycle_degrees(analysis.speed, analysis.revolutions)[[0, -1]])


def _firing_names(balance: Balance) -> list[str]:
    return [str(cylinder or "?") for cylinder in balance.cylinders]


def _dead_centres(axes: Axes, analysis: Analysis) -> None:
    if analysis.balance:
        names = _firing_names(analysis.balance)
        top = axes.secondary_xaxis("top")
        top.set_xticks(np.arange(len(names)) * 360 * analysis.revolutions / len(names), names)
        top.set_xlabel("Firing top dead centre of cylinder")


def _over_time(album: Album, analysis: Analysis) -> None:
    speed, level, in_rpm = analysis.speed, analysis.levels, analysis.setup.states_rpm
    has_speed = bool(np.isfinite(speed.rpm).any())
    if not has_speed and not level:
        return
    caption = "Gaps are where no speed was found. " * bool(has_speed and np.isnan(speed.rpm).any())
    if analysis.setup.tacho:
        caption += "The pale line is the speed at each tooth, and the dots each cycle's mean. "
    caption += "Kurtosis is 3 for Gaussian noise, and rises with impacts." if level else ""
    rows = [1.4] * has_speed + [1, 1] * bool(level)
    with album.figure("time", "Over time", caption, 0.55 + 0.85 * sum(rows)) as figure:
        panels = list(figure.subplots(len(rows), sharex=True, height_ratios=rows, squeeze=False)[:, 0])
        panels[-1].set(xlabel="Time [s]", xlim=(0, analysis.duration_s))
        if has_speed:
            axes, to_unit = panels.pop(0), 1 if in_rpm else 1 / 60
            axes.set_ylabel("Speed [rpm]" if in_rpm else "Cycle rate [Hz]")
            axes.ticklabel_format(useOffset=False)
            curve = _extremes(speed.time_s, speed.rpm * to_unit)
            axes.plot(*curve, color=PALE if analysis.setup.tacho else BLUE, lw=0.9)
            if analysis.setup.tacho:
                means = _extremes(
                    analysis.cycles_s.mean(axis=1), 60 * analysis.revolutions * analysis.cycle_hz
                )
                axes.plot(*means, ".", color=BLUE, ms=3)
            middle, (low, high) = np.nanmean(speed.rpm) * to_unit, axes.get_ylim()
            axes.set_ylim(min(low, 0.99 * middle), max(high, 1.01 * middle))  # so that steady looks steady
        if level:
            panels[1].axhline(3, color=GREY, ls=":")
            curves = {_with_unit("RMS", analysis): level.rms_over_time, "Kurtosis": level.kurtosis_over_time}
            for axes, (name, values) in zip(panels, curves.items(), strict=True):
                axes.plot(level.time_s, values, ".-", color=BLUE, lw=0.9, ms=2.5)
                axes.set(ylabel=name, ylim=(0, 1.15 * axes.get_ylim()[1]))
        figure.align_ylabels()


def _cylinders(album: Album, analysis: Analysis) -> None:
    degrees = cycle_degrees(analysis.speed, analysis.revolutions)
    rpm = np.diff(degrees) / 6 / np.diff(cycle_times(analysis.speed, analysis.revolutions, degrees))
    if not len(rpm):
        return
    swing, middles = rpm - rpm.mean(axis=1, keepdims=True), (degrees[1:] + degrees[:-1]) / 2
    balance = analysis.balance
    caption = "The speed within the mean cycle. Eight cycles in ten lie in the pale band."
    if balance:
        caption += (
            " Bars are the speed gained over each power stroke, against the average firing, with one "
            "standard deviation between cycles. A pattern that repeats every 360° can come from the "
            "wheel's own errors."
        )
    with album.figure("crank", "Cylinders" if balance else "Speed within a cycle", caption, 2.5) as figure:
        axes = figure.add_subplot(1, 5, (1, 3 if balance else 5), ylabel="Speed less the cycle's mean [rpm]")
        axes.fill_between(middles, *np.percentile(swing, [10, 90], axis=0), color=PALE, lw=0)
        axes.plot(middles, swing.mean(axis=0), color=BLUE, lw=1.1)
        axes.grid(axis="x", lw=0.4)
        _angle_axis(axes, analysis)
        _dead_centres(axes, analysis)
        if balance:
            gains, firings = balance.gains_rpm, range(len(balance.cylinders))
            bars = figure.add_subplot(1, 5, (4, 5), xlabel="Cylinder, in firing order")
            colours = [RED if firing == balance.weak else BLUE for firing in firings]
            bars.bar(firings, gains.mean(axis=0), yerr=gains.std(axis=0, ddof=1), color=colours)
            bars.axhline(0, color="black")
            bars.set_xticks(firings, _firing_names(balance))
            bars.set_ylabel("Contribution [rpm]")
            # On the scale of the whole swing, healthy differences look as small as they are.
            reach, (low, high) = np.ptp(swing.mean(axis=0)) / 4, bars.get_ylim()
            bars.set_ylim(min(low, -reach), max(high, reach))


def _order_lines(axes: Axes, spectrum: OrderSpectrum, highest: float, analysis: Analysis) -> None:
    orders, amplitude = (values[spectrum.orders <= highest] for values in spectrum)
    if firing := analysis.firings_per_rev:
        for multiple in np.arange(firing, orders[-1] + 0.01, firing):
            axes.axvline(multiple, color="#fbe3d0", lw=5, zorder=0)
    axes.plot(orders, amplitude, color=BLUE, lw=0.8)
    labelled: list[float] = []
    for place in strongest_lines(spectrum, highest):
        peak = (orders[place], amplitude[place])
        if all(abs(peak[0] - other) > orders[-1] / 35 for other in labelled):
            axes.annotate(f"{peak[0]:.4g}", peak, (0, 2), textcoords="offset points", ha="center", size=6.5)
            labelled.append(peak[0])
    axes.set(xlim=(0, orders[-1]), ylim=(0, 1.15 * amplitude.max() or 1))
    axes.xaxis.set_major_locator(
        MultipleLocator(firing if firing and firing > 1.4 else 4 / analysis.revolutions)
    )
    axes.xaxis.set_minor_locator(MultipleLocator(1 / analysis.revolutions))


def _orders(album: Album, analysis: Analysis, views: AngleViews) -> None:
    label = "Order [events a revolution]" if analysis.setup.states_rpm else "Events a cycle"
    caption = "The order spectrum: its low orders, and all of it on a log scale."
    if firing := analysis.firings_per_rev:
        caption += (
            f" The firings come at order {firing:g}, which is shaded with its multiples. Lines between "
            "them come from cylinders that differ, or that lie at different distances from the sensor."
        )
    with album.figure("orders", "Orders", caption, 3.3) as figure:
        low, whole = figure.subplots(2, height_ratios=[1.5, 1])
        _order_lines(low, views.orders, LOW_HARMONICS / analysis.revolutions, analysis)
        low.set_ylabel(_with_unit("Amplitude", analysis))
        orders, amplitude = views.orders
        whole.semilogy(*_extremes(orders, np.maximum(amplitude, amplitude.max() / 1e4 + 1e-300)), color=BLUE)
        whole.set(xlabel=label, xlim=(0, orders[-1]), ylabel=_with_unit("Amplitude", analysis))
        whole.yaxis.set_major_formatter("{x:g}")
        whole.yaxis.set_minor_locator(NullLocator())
        figure.align_ylabels()
    caption = "The order spectrum of the envelope from {:.0f} to {:.0f} Hz: how often impacts come."
    with album.figure("envelope", "Orders", caption.format(*views.envelope_hz), 1.9) as figure:
        axes = figure.add_subplot(xlabel=label, ylabel="Depth of modulation")
        _order_lines(axes, views.envelope_orders, np.inf, analysis)
        axes.yaxis.set_major_formatter(lambda depth, _: f"{100 * depth:g}%")


def _around_the_cycle(album: Album, analysis: Analysis, views: AngleViews) -> None:
    count = len(views.cycle_rms)

    def picture(axes: Axes, levels: Floats, bottom: float, top: float, label: str) -> None:
        low, high = np.percentile(levels, [5, 99.9])
        extent = (views.edges_deg[0], views.edges_deg[-1], bottom, top)
        image = axes.imshow(levels, "magma", vmin=low, vmax=max(high, low + 6), origin="lower", extent=extent)
        axes.figure.colorbar(image, label=label, pad=0.015, aspect=25)
        _angle_axis(axes, analysis)
        _dead_centres(axes, analysis)

    caption = (
        "Band energy in the mean cycle. Each impact, such as a combustion or a valve closing, is a streak."
    )
    with album.figure("bands", "Around the cycle", caption, 2.8) as figure:
        axes, centres = figure.add_subplot(ylabel="Octave band [Hz]"), views.band_centres_hz
        picture(axes, views.band_db, -0.5, len(centres) - 0.5, "Over the band's mean [dB]")
        axes.set_yticks(range(len(centres)), [f"{hz:.0f}" for hz in centres])
    step = -(-count // MOST_ROWS)
    caption = (
        "The envelope of every cycle, and its RMS. A broken streak is an event that comes and goes, and a "
        "wavering one shifts in angle." + f" One cycle in {step} is drawn." * (step > 1)
    )
    with album.figure("cycles", "Between cycles", caption, 2.9) as figure:
        side, axes = figure.subplots(1, 2, sharey=True, width_ratios=[1, 7])
        picture(axes, views.cycle_db[::step].astype(float), 0.5, count + 0.5, "Over the mean [dB]")
        side.plot(views.cycle_rms[::step], np.arange(1, count + 1, step), ".-", color=BLUE, ms=2)
        side.set(xlabel=_with_unit("RMS", analysis), ylabel="Cycle", xlim=(0, 1.15 * side.get_xlim()[1]))
        side.locator_params(axis="y", integer=True, min_n_ticks=1)


def draw_analysis(album: Album, analysis: Analysis) -> None:
    _over_time(album, analysis)
    if analysis.balance or (analysis.setup.pulses_per_rev or 0) >= FINE_WHEEL:
        _cylinders(album, analysis)
    if analysis.views:
        _orders(album, analysis, analysis.views)
        _around_the_cycle(album, analysis, analysis.views)
