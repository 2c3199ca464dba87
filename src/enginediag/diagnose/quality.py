"""What is wrong with a recording itself: dead sensors, silence, clipping and dropouts."""

from dataclasses import replace

from enginediag.diagnose.reading import NewTake
from enginediag.io.quality import CLIPPED_SHARE
from enginediag.pipeline.trained import Trained
from enginediag.signals.windows import cut_by_time, require_window
from enginediag.wording import counted

DEAD_SHARE = 0.03  # of the quietest RMS in training: 30 dB down is a broken cable, not a change of gain
NO_SIGNAL = "There is no signal from a running machine. Check that it ran, the sensor and the channel."
_BADLY_CLIPPED = 0.01


def usable(trained: Trained, name: str, take: NewTake, windows_s: list[float]) -> tuple[NewTake, list[str]]:
    """The take without its dead sensors, unless all are dead: silence is a finding, not an error."""
    for signal in take.signals.values():
        require_window(name, signal.outline, max(windows_s))
    sounding = {
        sensor: signal
        for sensor, signal in take.signals.items()
        if all(len(cut_by_time(signal.outline, window_s).numbers) for window_s in windows_s)
    }
    if not sounding:
        return replace(take, signals={sensor: s.with_silence_kept() for sensor, s in take.signals.items()}), [
            NO_SIGNAL
        ]
    live = sounding
    if len(sounding) > 1:
        floors = {sensor: DEAD_SHARE * trained.sensors[sensor].mounting.least_rms for sensor in sounding}
        live = {sensor: s for sensor, s in sounding.items() if s.samples.std() > floors[sensor]} or sounding
    dead = [sensor for sensor in take.signals if sensor not in live]
    take = replace(take, signals=live)
    warnings = [f"The sensor '{sensor}' is dead, so the verdict rests on the others." for sensor in dead]
    return take, warnings + [warning for sensor in live for warning in _flaws(take, sensor)]


def is_badly_clipped(trained: Trained, take: NewTake) -> bool:
    """Clipping hides a rise in level and adds to every band, unless the training takes had as much."""
    limit = max(_BADLY_CLIPPED, 2 * trained.card["most_clipped"])
    return any(take.clipped[sensor] > limit for sensor in take.signals)


def _flaws(take: NewTake, sensor: str) -> list[str]:
    outline, whose, flaws = take.signals[sensor].outline, f" of the sensor '{sensor}'" * bool(sensor), []
    if take.clipped[sensor] > CLIPPED_SHARE:
        flaws.append(f"Clipping: {take.clipped[sensor]:.1%} of the samples{whose} clipped. Lower the gain.")
    ends = (0.001, outline.duration_s - 0.001)
    if dropouts := [(start, end) for start, end in outline.silences if start > ends[0] and end < ends[1]]:
        seconds, first_s = sum(end - start for start, end in dropouts), outline.offset_s + dropouts[0][0]
        flaws.append(
            f"The signal{whose} has {counted(len(dropouts), 'dropout')}, "
            f"{seconds:.3g} s in all, from {first_s:.2f} s on. Check the cable and the recorder."
        )
    return flaws
