"""Naming channels, and reading several at once."""

import numpy as np
import pytest
import soundfile

from enginediag.errors import InputError
from enginediag.io.read import Wanted, read, read_channels


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "a.csv"
    rows = "".join(f"{i / 1000},{i % 2}.5,{i % 3}.5,{i % 4}.5,{i % 5}.5,{i % 6}.5\n" for i in range(50))
    path.write_text(f"Time [s],X097_DE_time [g],X097_FE_time [g],a*,ab,in[1]x?\n{rows}")
    return path


@pytest.mark.parametrize(
    ("wanted", "name"),
    [
        ("*_FE_time", "X097_FE_time"),
        ("*de*", "X097_DE_time"),
        ("*DE_time [g]", "X097_DE_time"),
        ("a*", "a*"),
        ("*[1]x?", "in[1]x?"),
    ],
)
def test_a_star_matches_any_text(table, wanted, name):
    assert read(table, wanted).channel == name


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [("X*", "ambiguous"), ("*", "ambiguous"), ("*_[DF]E_time", "no channel"), ("*_?E_time", "no channel")],
)
def test_a_star_must_match_one_channel(table, wanted, cause):
    with pytest.raises(InputError, match=cause):
        read(table, wanted)


def test_several_channels_keep_their_order_and_their_own_options(table):
    plain, scaled, other = read_channels(table, [Wanted("ab"), Wanted("ab", 50, 2), Wanted(2)])
    assert (plain.sample_rate, scaled.sample_rate, other.channel) == (1000, 50, "X097_DE_time")
    np.testing.assert_array_equal(plain.samples, np.arange(50) % 5 + 0.5)
    np.testing.assert_array_equal(scaled.samples, 2 * plain.samples)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_recording_says_how_it_was_stored(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", np.zeros(100), 8000, subtype)
    assert read(tmp_path / "a.wav").encoding_format == subtype
