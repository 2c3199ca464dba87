"""Sound files whose headers are wrong, and the compressed formats that phones write."""

import os

import av
import numpy as np
import pytest
import soundfile

from enginediag.errors import InputError
from enginediag.io.formats.audio_sizes import corrected_span
from enginediag.io.read import read

RATE = 16_000
NOISE = np.random.default_rng(0).integers(-60, 60, size=(3000, 2)) / 128
TONES = 0.4 * np.sin(2 * np.pi * np.arange(6 * RATE)[:, None] / RATE * [300, 700])
# Where each container keeps the size of its sound: after which bytes, how wide, in which order.
SIZE_FIELDS = {
    "wav": (b"data", 4, "little"),
    "aiff": (b"SSND", 4, "big"),
    "w64": (b"data\xf3\xac\xd3\x11\x8c\xd1\x00\xc0\x4f\x8e\xdb\x8a", 8, "little"),
    "caf": (b"data", 8, "big"),
}


def with_size(path, change, subtype="PCM_16"):
    soundfile.write(path, NOISE, RATE, subtype)
    data, (mark, width, order) = path.read_bytes(), SIZE_FIELDS[path.suffix[1:]]
    at = data.index(mark) + len(mark)
    size = change(int.from_bytes(data[at : at + width], order)) % 256**width
    path.write_bytes(data[:at] + size.to_bytes(width, order) + data[at + width :])
    return path


@pytest.mark.parametrize("suffix", SIZE_FIELDS)
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("change", [lambda size: 0, lambda size: size - 6000, lambda size: -1])
def test_sizes_that_were_never_finalised(tmp_path, suffix, subtype, change):
    assert np.array_equal(read(with_size(tmp_path / f"a.{suffix}", change, subtype), 2).samples, NOISE[:, 1])


@pytest.mark.parametrize("error", [44, 36, 8, -44, -36])
def test_a_size_that_is_off_by_a_header(tmp_path, error):
    path = with_size(tmp_path / "a.wav", lambda size: size + error)
    assert np.array_equal(read(path, 1).samples, NOISE[:, 0])


@pytest.mark.parametrize(
    "tail",
    [b"LIST\4\0\0\0INFO", b"LIST\x40\0\0\0INFO", b"TAG" + b"x" * 125, b"ID3\3\0" + b"\1" * 90, bytes(500)],
)
def test_what_follows_the_sound_is_not_sound(tmp_path, tail):
    path = with_size(tmp_path / "a.wav", int)
    path.write_bytes(path.read_bytes() + tail)
    assert np.array_equal(read(path, 1).samples, NOISE[:, 0])


def test_joined_files_are_refused(tmp_path):
    path = with_size(tmp_path / "a.wav", int)
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(InputError, match="joined"):
        read(path, 1)


def test_a_cut_wav_with_a_long_comment(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", RATE, 2) as file:
        file.comment = file.title = "Bench 4. " * 200
        file.write(NOISE)
    os.truncate(tmp_path / "a.wav", 9000)
    with pytest.raises(InputError, match="is truncated"):
        read(tmp_path / "a.wav", 1)


def test_a_size_that_wrapped_at_four_gibibytes(tmp_path):
    path = with_size(tmp_path / "a.wav", int)
    end = path.stat().st_size + (1 << 32)
    with path.open("r+b") as file:  # sparse, so it takes no room
        file.seek(0, os.SEEK_END)
        file.write(b"\1\2" * 8)
        file.seek(end)
        file.write(b"LIST\4\0\0\0INFO")
        assert corrected_span(file, end + 12) == (44, end, "little")


def assert_is_the_second_tone(recording, seconds=6):
    assert len(recording.samples) / recording.sample_rate == pytest.approx(seconds, abs=0.2)
    middle = recording.samples[RATE : 5 * RATE]
    power = np.abs(np.fft.rfft(middle)) ** 2
    assert power.argmax() * recording.sample_rate / len(middle) == pytest.approx(700, abs=1)
    assert middle.std() == pytest.approx(0.4 / 2**0.5, rel=0.06)


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.mp3", "MPEG_LAYER_III"), ("a.ogg", "VORBIS"), ("b.ogg", "OPUS")]
)
def test_compressed_sound(tmp_path, capfd, name, subtype):
    path = tmp_path / name
    soundfile.write(path, TONES, RATE, subtype)
    recording, data = read(path, 2), path.read_bytes()
    assert_is_the_second_tone(recording)
    np.testing.assert_allclose(recording.samples, soundfile.read(path)[0][:, 1], atol=1e-6)
    assert recording.encoding_format == subtype
    path.write_bytes(data[: len(data) * 3 // 4])
    with pytest.raises(InputError, match="is truncated"):
        read(path, 2)
    assert not capfd.readouterr().err


def encode(path, codec, *, skip=(), has_video=False, **options):
    with av.open(path, "w", options=options) as media:
        video = has_video and media.add_stream("mpeg4", rate=5, width=16, height=16)
        sound = media.add_stream(codec, rate=RATE, layout="stereo")
        for start in range(0, len(TONES), 1024):
            block = np.ascontiguousarray(TONES[start : start + 1024].T, np.float32)
            frame = av.AudioFrame.from_ndarray(block, "fltp", "stereo")
            frame.sample_rate, frame.pts = RATE, start
            media.mux([packet for packet in sound.encode(frame) if start // 1024 not in skip])
        media.mux(sound.encode())
        if video:
            for _ in range(35):
                media.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
            media.mux(video.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.m4a", "aac", {}),
        ("a.m4a", "alac", {"movflags": "faststart"}),
        ("a.aac", "aac", {}),
        ("a.mp4", "aac", {"has_video": True, "movflags": "faststart"}),
        ("a.mov", "pcm_s16le", {"has_video": True}),
        ("a.mkv", "flac", {"has_video": True}),
        ("a.avi", "pcm_u8", {"has_video": True}),
    ],
)
def test_phones_and_cameras(tmp_path, name, codec, options):
    path = encode(tmp_path / name, codec, **options)
    assert_is_the_second_tone(read(path, 2))
    assert read(path, 1).encoding_format == codec
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(InputError, match="truncated"):
        read(path, 2)


def test_a_tag_that_is_not_utf_8(tmp_path):
    path = encode(tmp_path / "a.m4a", "aac")
    path.write_bytes(path.read_bytes().replace(b"SoundHandler", b"Pr\xfcfstand 12"))
    assert_is_the_second_tone(read(path, 2))


def test_an_mp3_that_does_not_state_its_length(tmp_path):
    """Its loud first frames would make libsndfile guess too short a length."""
    path = tmp_path / "a.mp3"
    soundfile.write(path, np.r_[NOISE, NOISE, TONES[6000:]], RATE)
    data = path.read_bytes()
    path.write_bytes(data[data.index(data[:2], 100) :])
    assert_is_the_second_tone(read(path, 2))
    assert read(path, 2).encoding_format == "MPEG_LAYER_III"


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_joined_streams_are_read_to_the_end(tmp_path, suffix):
    parts = [tmp_path / f"{part}.{suffix}" for part in "ab"]
    for part in parts:
        soundfile.write(part, TONES, RATE)
    parts[0].write_bytes(b"".join(part.read_bytes() for part in parts))
    assert_is_the_second_tone(read(parts[0], 2), seconds=12)


def test_a_gap_in_a_sound_track(tmp_path):
    with pytest.raises(InputError, match=r"gap of 0\.64 s"):
        read(encode(tmp_path / "a.mkv", "aac", skip=range(30, 40)), 2)
    with pytest.raises(InputError, match=r"gap of 0\.64 s"):
        read(encode(tmp_path / "a.m4a", "aac", skip=range(30, 40)), 2)


def test_a_playlist_cannot_name_other_files(tmp_path):
    encode(tmp_path / "real.aac", "aac")
    (tmp_path / "a.m4a").write_bytes(b"ffconcat version 1.0\nfile real.aac\n#\0")
    with pytest.raises(InputError, match=r"not a \.m4a file"):
        read(tmp_path / "a.m4a", 1)
