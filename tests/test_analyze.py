import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from enginediag.cli import app
from enginediag.simulate import simulate_take, true_speed, write_export

RATE = 10000
TAKE = {"state": "misfire_3", "speed_rpm": 900, "take": 1, "duration_s": 2.5, "engine": 3}
TRUE_RPM = true_speed(**TAKE).rpm.mean()
SIGNAL = ("--channel", "accelerometer")
TACHO = ("--tacho", "encoder", "--pulses-per-rev", 60)
ORDER = ("--firing-order", "1,5,3,6,2,4")


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("analyze") / "take <b>.txt"
    write_export(path, **TAKE, sample_rate=RATE, pulses_per_rev=60, missing_teeth=2)
    return path


def run(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False)


def found(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=pytest.fail)


def table(folder, **columns):
    path = folder / "table.csv"
    np.savetxt(path, np.transpose(list(columns.values())), "%.6g", ",", header=",".join(columns), comments="")
    return path, "--sample-rate", RATE


def test_an_encoder_and_a_cam_name_the_weak_cylinder(export):
    result = found(export, *SIGNAL, *TACHO, "--reference", "cam", *ORDER)
    assert result["rpm"] == pytest.approx(TRUE_RPM, rel=0.002)
    assert result["weak_cylinder"] == 3
    assert [one["cylinder"] for one in result["cylinders"]] == [1, 5, 3, 6, 2, 4]
    assert result["envelope_orders"][0]["order"] == 3
    assert result["simulated"] and not result["warnings"]


def test_no_firing_order_is_guessed(export):
    result = found(export, *TACHO, "--reference", "cam", "--cylinders", 6)
    assert result["weak_cylinder"] is None
    assert [(one["cylinder"], one["firing"]) for one in result["cylinders"] if one["weak"]] == [(None, 3)]


def test_no_cylinder_is_named_without_a_mark_once_a_cycle(export, tmp_path):
    take = simulate_take(**TAKE, sample_rate=RATE, pulses_per_rev=60)
    teeth = np.cumsum(np.diff(1 * (take["encoder"] > 2.5), prepend=0) > 0)
    crank_mark = (*table(tmp_path, encoder=take["encoder"], top=teeth % 60 == 7), "--reference", "top")
    for arguments in ((export, *SIGNAL), (export, *SIGNAL, *TACHO), (*crank_mark, *TACHO)):
        result = found(*arguments, *ORDER)
        assert result["rpm"] == pytest.approx(TRUE_RPM, rel=0.003)
        assert result["weak_cylinder"] is None and result["cylinders"] == []
    assert "once a cycle" in result["warnings"][0]


def test_a_cam_mark_shows_a_four_stroke(export):
    assert found(export, *TACHO, "--reference", "cam")["cycle_hz"] == pytest.approx(TRUE_RPM / 120, rel=0.002)


def test_no_rpm_is_stated_for_an_unknown_machine(export):
    result = found(export, *SIGNAL)
    assert result["rpm"] is None and result["speed"]["rpm"] is None
    assert result["cycle_hz"] == pytest.approx(TRUE_RPM / 120, rel=0.003)
    assert not re.search(r"\d rpm", run(export, *SIGNAL).stdout)


def test_the_views_put_a_known_burst_in_its_place(tmp_path):
    time = np.arange(3 * RATE) / RATE
    turns = 15 * time + time**2
    burst = np.exp(-(((turns % 2 * 360 - 202) / 6) ** 2)) * np.sin(2 * np.pi * 3000 * time)
    x = burst + 2 * np.sin(2 * np.pi * 1.5 * turns) + np.random.default_rng(0).normal(0, 0.01, len(time))
    file = table(tmp_path, x=x, encoder=np.sin(2 * np.pi * 60 * turns), cam=turns % 2 < 0.05)
    result = found(*file, *TACHO, "--reference", "cam")
    assert result["orders"][0] == {"order": 1.5, "amplitude": pytest.approx(2, rel=0.01)}
    assert result["bands"][-1]["peak_deg"] == pytest.approx(202, abs=2)
    assert result["rms"] == pytest.approx(x.std(), rel=1e-4)
    assert result["kurtosis"] == pytest.approx(np.mean((x - x.mean()) ** 4) / x.var() ** 2, rel=1e-4)
    assert result["cycle_variation"]["rms"] < 0.002


def test_a_few_revolutions_still_show_neighbouring_orders(tmp_path):
    angle = 2 * np.pi * 20 * np.arange(1800) / RATE
    x = sum(np.sin(order * angle) / order for order in (0.5, 1, 1.5))
    result = found(*table(tmp_path, x=x, speed=np.full(len(x), 1200)), "--speed-channel", "speed")
    assert [one["order"] for one in result["orders"]] == [0.5, 1, 1.5]


def test_a_speed_source_alone_gives_the_speed(tmp_path):
    pulses = np.arange(RATE) % 400 < 20
    assert found(*table(tmp_path, p=pulses), "--tacho", "p", "--pulses-per-rev", 1)["rpm"] == pytest.approx(
        1500
    )
    result = found(*table(tmp_path, n=np.full(RATE, 1234.0)), "--speed-channel", "n")
    assert result["rpm"] == pytest.approx(1234) and result["rms"] is None


@pytest.mark.parametrize("size", [0, 1])
def test_silence_and_noise_have_no_speed_but_a_page(tmp_path, size):
    file = table(tmp_path, x=size * np.random.default_rng(0).normal(size=RATE))
    result = found(*file, "--strokes", 4, "--report", tmp_path / "page.html")
    assert result["rpm"] is None and result["rms"] == pytest.approx(size, abs=0.02)
    assert "No speed" in (tmp_path / "page.html").read_text()


def test_the_page_stands_alone(export, tmp_path):
    path = tmp_path / "page.html"
    path.write_text("<!DOCTYPE html> an earlier page")
    result = run(export, *SIGNAL, *TACHO, "--reference", "cam", *ORDER, "--report", path)
    page = path.read_text()
    assert "cylinder 3 is weak" in page and "cylinder 3 is weak" in result.stdout
    assert "take &lt;b&gt;" in page and "<b>" not in page and "http" not in page
    pictures = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 6
    for picture in pictures:
        assert "Simulated data" in "".join(ElementTree.fromstring(picture).itertext())


def test_a_report_never_replaces_a_recording(export, tmp_path):
    before, link = export.read_bytes(), tmp_path / "link.html"
    link.symlink_to(export)
    for target in (export, link, tmp_path):
        result = run(export, *TACHO, "--report", target)
        assert result.exit_code == 1 and "left alone" in result.output
    assert export.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "4 channels"),
        (("--strokes", 3), "2 or 4"),
        (("--cylinders", 0), "--cylinders"),
        (("--cylinders", 4, *ORDER), "from 1 to 4"),
        (("--firing-order", "1,x"), "as in 1,5,3"),
        (("--rpm", "nan"), "--rpm"),
        (("--tacho", "encoder"), "--pulses-per-rev"),
        (("--reference", "cam"), "need --tacho"),
        ((*TACHO, "--speed-channel", "cam"), "Keep one"),
        (("--tacho", "crank", "--pulses-per-rev", 60), "no channel 'crank'"),
        (("--tacho", "encoder", "--pulses-per-rev", 36), ".txt: A gap"),
    ],
)
def test_bad_options_are_named(export, arguments, message):
    result = run(export, *arguments)
    assert result.exit_code == 1 and message in result.output


@pytest.mark.parametrize("rpm", [1500, 2100])
def test_the_real_diesel(shared, rpm):
    file = (shared / f"data/diesel/{rpm}.csv", "--channel", "AI1-02", "--sample-rate", 10000)
    result = found(*file, "--strokes", 4)
    assert result["rpm"] == pytest.approx(rpm, rel=0.002)
    assert all(line["order"] % 0.5 == 0 for line in result["orders"])


def test_the_real_encoder(shared):
    result = found(shared / "daq/encoder_1200rpm.xlsx", "--tacho", "Crank position", "--pulses-per-rev", 360)
    assert result["rpm"] == pytest.approx(1200, rel=0.002)
