"""From a recording to a take. Training and diagnosis both pass through here."""

from dataclasses import replace

from enginediag.errors import InputError
from enginediag.io.quality import silent_stretches
from enginediag.io.recording import Recording
from enginediag.signals.take import Take


def trim(recording: Recording, name: str, start_s: float | None, end_s: float | None) -> Recording:
    rate, length = recording.sample_rate, len(recording.samples)
    first = round((start_s or 0) * rate)
    last = length if end_s is None else round(end_s * rate)
    # People round the end of a take up a little; more than that means another rate or unit of time.
    if first >= length or last > length * 1.01 + 1:
        raise InputError(
            f"{name}: start_s or end_s lies past the end of its {length / rate:.6g} s. "
            "Correct them, or check the sample rate."
        )
    return replace(recording, samples=recording.samples[first:last])


def prepare(recording: Recording, to_rate: float | None, offset_s: float = 0.0) -> Take:
    return Take.of(
        recording.samples,
        recording.sample_rate,
        to_rate=to_rate,
        offset_s=offset_s,
        silences=silent_stretches(recording),
    )
