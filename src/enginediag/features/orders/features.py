"""The order features."""

from enginediag.arrays import Columns
from enginediag.features.base import Feature, Learned, Needs
from enginediag.features.orders.names import FEATURE_NAMES
from enginediag.settings.machine import MachineSettings
from enginediag.settings.project import Config
from enginediag.signals.speed import Speed
from enginediag.signals.take import Take
from enginediag.signals.windows import Batch


def running_speed(take: Take, sensor: str, machine: MachineSettings) -> Speed:
    """As measured, or else tracked in the sensor's own signal, once for each take."""
    from enginediag.features.orders.speed import speed_of

    if not take.speed and sensor not in take.tracked:
        signal = take.signals[sensor]
        take.tracked[sensor] = speed_of(signal.samples, signal.sample_rate, machine, take.nominal_rpm)
    return take.speed or take.tracked[sensor]


class Orders(Feature):
    """Each window stands for the whole cycles around its middle. It shares the spectrum's windows."""

    shape, section = "flat", "spectrum"
    needs = Needs(extract=("machine", "speed"))
    uses_speed = True
    seconds = 0.3

    def extract(self, batch: Batch, config: Config, choice: Learned | None) -> Columns:
        from enginediag.features.orders.rows import order_features

        assert batch.speed
        samples, rate = batch.signal.samples, batch.sample_rate
        centres_s = (batch.spans.numbers + 0.5) * batch.spans.length / rate
        window_s, strokes = self.window_s(config), config.machine.strokes
        return {"features": order_features(samples, rate, batch.speed, centres_s, window_s, strokes=strokes)}

    def names(self, config: Config, selection: Learned | None, sample_rate: float) -> list[str]:
        return list(FEATURE_NAMES)
