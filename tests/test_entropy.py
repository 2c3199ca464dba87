import numpy as np
import pytest
from EntropyHub import DispEn

from enginediag.errors import InputError
from enginediag.features.scalogram.entropy import dispersion_entropy

NOISE = np.random.default_rng(0).standard_normal(601)
SIGNALS = {
    "noise": NOISE,
    "drift": 1e6 + np.cumsum(NOISE),
    "counts": np.round(2 * NOISE),
    "samples on the mean": np.tile([0.0, 1, 0, -1, 3, -3], 50),
    "tone": np.sin(np.pi / 10 * np.arange(600)),
}


@pytest.mark.parametrize("name", SIGNALS)
@pytest.mark.parametrize(("m", "c", "delay"), [(2, 8, 1), (1, 2, 1), (3, 5, 2), (4, 6, 7), (2, 16, 3)])
def test_equals_entropyhub(name, m, c, delay):
    expected = DispEn(SIGNALS[name], m=m, tau=delay, c=c, Typex="ncdf")[0]
    assert dispersion_entropy(SIGNALS[name], m, c, delay) == pytest.approx(expected, abs=1e-9)


def test_batches_equal_single_calls():
    batch = NOISE[:600].reshape(2, 3, 100)
    expected = [[dispersion_entropy(row) for row in rows] for rows in batch]
    np.testing.assert_array_equal(dispersion_entropy(batch), expected)


@pytest.mark.parametrize("unit", [1e-300, 7.0, 1e300])
def test_the_unit_does_not_matter(unit):
    assert dispersion_entropy(unit * NOISE) == dispersion_entropy(NOISE)


@pytest.mark.parametrize("level", [0, 0.1, -1e300])
def test_a_constant_gives_zero(level):
    assert dispersion_entropy(np.full(77, level)) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": [1, np.inf]}, "infinite"),
        ({"m": 3, "delay": 400}, "801 or more"),
        ({"m": 0}, "m must"),
        ({"c": 1}, "c must"),
        ({"m": 20}, "patterns"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        dispersion_entropy(**{"x": NOISE, **arguments})
