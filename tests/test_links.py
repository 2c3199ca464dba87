import io

import numpy as np
import pytest
import soundfile
import soxr
from projects import RATE, hum

from enginediag.evaluate.leaks import likeness
from enginediag.evaluate.leaks.links import Link, same_take
from enginediag.evaluate.leaks.signature import signature
from enginediag.io.manifest import read_manifest
from enginediag.io.read import read
from enginediag.simulate import simulate_take

SIMULATED_RATE = 20_000


def simulated(take, seconds=2.0, rpm=800):
    return simulate_take("normal", rpm, take, duration_s=seconds)["microphone"]


def links(clips, rate, cells=None):
    return same_take([signature(clip, rate) for clip in clips], cells)


def takes_of(found, count):
    """For each recording, the first one that it is linked with, directly or through others."""
    takes = np.arange(count)
    for first, second, _ in found:
        takes[np.isin(takes, takes[[first, second]])] = takes[[first, second]].min()
    return takes.tolist()


def rounded(x, bits, gain=1.0):
    return np.rint(gain * x / abs(x).max() * 2 ** (bits - 1)) / 2 ** (bits - 1)


def vorbis(x, rate):
    file = io.BytesIO()
    soundfile.write(file, 0.9 * x / abs(x).max(), rate, format="OGG")
    file.seek(0)
    return soundfile.read(file)


COPIES = {
    "resampled": lambda x, rate: (soxr.resample(x, rate, 11_025), 11_025),
    "inverted": lambda x, rate: (5 - 1e6 * x, rate),
    "rounded": lambda x, rate: (rounded(x, 8), rate),
    "quieter": lambda x, rate: (rounded(x, 16, gain=0.25), rate),
    "trimmed": lambda x, rate: (x[len(x) // 3 + 1 :], rate),
    "filtered": lambda x, rate: (np.convolve(x, [1, 0.5, 0.2]), rate),
    "lossy": vorbis,
    "mixed": lambda x, rate: (rounded(-soxr.resample(x[1234:], rate, 6000), 10), 6000),
}


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_linked_to_its_own_take(kind):
    takes = [(simulated(take), SIMULATED_RATE) for take in range(2)]
    takes += [(hum("worn", take), RATE) for take in range(2)]
    signatures = [signature(*take) for take in (*takes, *(COPIES[kind](*take) for take in takes))]
    assert same_take(signatures) == [Link(take, take + 4, "copy") for take in range(4)]


def test_overlapping_clips_are_linked():
    x = hum("worn", 0)
    assert takes_of(links([x[start : start + 4000] for start in (0, 2000, 4000, 9000)], RATE), 4) == [
        0,
        0,
        0,
        3,
    ]


def ringing(seed, seconds=3):
    """Simulated: noise through forty sharp resonances, which are the same in every take."""
    noise = np.random.default_rng(seed).normal(size=(seconds + 1) * RATE)
    hertz = np.fft.rfftfreq(len(noise), 1 / RATE)
    response = (1 / (hertz[:, None] - np.geomspace(60, 3500, 40) - 3j)).sum(axis=1)
    return np.fft.irfft(response * np.fft.rfft(noise))[RATE:]  # else the end runs on into the start


def test_consecutive_clips_are_found_in_any_order():
    clips = [clip for take in range(4) for clip in np.split(ringing(take), 3)]
    order = np.random.default_rng(0).permutation(12)
    found = links([clips[place] for place in order], RATE)
    assert {link.kind for link in found} == {"consecutive"}
    assert sorted((order[a], order[b]) for a, b, _ in found) == [(i, i + 1) for i in range(12) if i % 3 < 2]


@pytest.mark.parametrize(("labels", "normalised"), [("ABAB", False), ("AAAB", False), ("ABAB", True)])
def test_clips_with_gaps_are_found_within_their_label(labels, normalised):
    takes = [simulated(0, 6, rpm) for rpm in (700, 800, 900, 1000)]
    clips = [clip[:-3000] for take in takes for clip in np.split(take, 3)]
    clips = [clip / abs(clip).max() for clip in clips] if normalised else clips
    found = links(clips, SIMULATED_RATE, np.repeat(list(labels), 3).tolist())
    assert takes_of(found, 12) == np.repeat([0, 3, 6, 9], 3).tolist()
    assert links(clips, SIMULATED_RATE, [None] * 12) == []


@pytest.mark.parametrize(("count", "seconds"), [(8, 2.0), (40, 0.53), (400, 0.5)])
def test_separate_takes_of_steady_tones_are_not_linked(count, seconds):
    clips = [hum(["worn", "loose"][take % 2], take, seconds) for take in range(count)]
    assert links(clips, RATE, ["faulty"] * count) == []


def test_separate_simulated_takes_are_not_linked():
    signatures = [signature(simulated(take, 0.5), SIMULATED_RATE) for take in range(160)]
    assert same_take(signatures, ["normal"] * 160) == []
    assert not any(same_take(signatures[start : start + 8], list("AB" * 4)) for start in range(0, 160, 8))


def test_takes_that_all_start_in_phase_and_hold_whole_periods_are_not_linked():
    tones = sum(np.sin(2 * np.pi * 50 * k * np.arange(RATE) / RATE + k) / k for k in range(1, 12))
    assert links(tones + np.random.default_rng(0).normal(0, 0.02, (8, RATE)), RATE) == []


@pytest.mark.parametrize("length", [8, 80, 2000])
def test_fades_and_silence_link_nothing(length):
    takes = [ringing(take, 1) for take in range(12)]
    fade = np.minimum(1, np.minimum(np.arange(RATE), np.arange(RATE)[::-1]) / length)
    assert links([take * fade for take in takes], RATE) == []
    assert links([np.pad(take, length) for take in takes], RATE) == []


@pytest.mark.filterwarnings("error")
def test_odd_recordings_link_nothing():
    rng = np.random.default_rng(0)
    odd = [(rng.normal(size=n), rate) for n in (2, 3, 100, 1500, 9000) for rate in (10, 500, 8000, 1e6)]
    odd += [(scale * rng.normal(size=8000), 8000) for scale in (1e-100, 1e100)]
    odd += [(np.r_[np.zeros(50_000), rng.normal(size=3000), np.zeros(50_000)], 8000) for _ in range(2)]
    signatures = [signature(*recording) for recording in odd]
    assert same_take(signatures, [0] * len(odd)) == same_take(signatures[:2]) == same_take([]) == []


def test_a_large_project_is_compared_in_batches_of_like_sounds(monkeypatch):
    monkeypatch.setattr(likeness, "BATCH", 6)
    clips = [clip for take in (ringing(0), np.gradient(ringing(1))) for clip in np.split(take, 6)]
    assert takes_of(links(clips, RATE), 12) == [0] * 6 + [6] * 6


def test_a_signature_is_small_and_survives_storage():
    file, kept = io.BytesIO(), signature(hum("worn", 0, 10), RATE)
    np.savez(file, **kept)
    file.seek(0)
    assert sum(array.nbytes for array in kept.values()) < 12_000
    assert same_take([kept, dict(np.load(file))]) == [Link(0, 1, "copy")]


@pytest.mark.parametrize("name", ["engine", "motor", "bearing"])
def test_real_takes_stay_apart_and_their_clips_together(shared, name):
    entries = read_manifest(shared / "data" / name / "recordings.csv")
    takes = [read(entry.path, entry.channel, entry.sample_rate) for entry in entries]
    whole = [signature(take.samples, take.sample_rate) for take in takes]
    assert same_take(whole, [entry.label for entry in entries]) == []
    healthy = [
        take for take, e in zip(takes, entries, strict=True) if e.label.lower() in ("normal", "healthy")
    ]
    rate, count = healthy[0].sample_rate, min(4, len(healthy))
    clips = [clip for take in healthy[:count] for clip in take.samples[: 3 * int(rate)].reshape(3, -1)]
    found = links(clips, rate, np.repeat(list("ABAB")[:count], 3).tolist())
    assert takes_of(found, 3 * count) == np.repeat(3 * np.arange(count), 3).tolist()
