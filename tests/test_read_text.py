import csv
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enginediag.errors import InputError
from enginediag.io.formats.text import reader
from enginediag.io.read import Wanted, read, read_channels

VALUES = np.random.default_rng(0).normal(size=100).round(4)


def rows(template, rate=1000, values=VALUES):
    return "".join(
        template.format(i=i, t=i / rate, ms=1000 * i / rate, v=v) + "\n" for i, v in enumerate(values)
    )


def comma(lines):
    return lines.replace(".", ",")


@pytest.fixture
def save(tmp_path):
    def save(content, encoding="utf-8", name="take.txt"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return save


LVM = "LabVIEW Measurement\t\nSeparator\tTab\nTime\t10:45:47.03\n***End_of_Header***\t\n\t\n"
SEGMENT = (
    "Channels\t2\t\t\nSamples\t50\t50\t\nY_Unit_Label\tN\tg\t\nX_Dimension\tTime\tTime\t\n"
    "Delta_X\t0.002000\t0.001000\t\n***End_of_Header***\t\t\t\nX_Value\tF\tMic\tComment\n"
)
TIMED = rows("{t}\t7.5\t{v}").splitlines(keepends=True)
LAYOUTS = {
    "plain": ("Time [s],Mic [Pa]\n" + rows("{t},{v}"), None, "Pa"),
    "milliseconds": ("time_ms;Mic (V);\n" + comma(rows("{ms};{v};")), "Mic (V)", "V"),
    "unit row": ("Time,Mic\n(ms),(mV)\n\n" + rows("{ms},{v}"), "mic", "mV"),
    "time last": ("Mic\tTime [s]\n" + rows("{v}\t{t}"), None, ""),
    "aligned": ("#  Time [s]  Mic [Pa]\n" + rows("{t:11.4f} {v:12.4f}  "), "Mic", "Pa"),
    "quoted": ('"Time [s]","Mic"\n' + comma(rows('"{t}"|"{v}"')).replace("|", ","), 2, ""),
    "index and rate": ("Sample rate: 1 kHz\nSample,Mic\n" + rows("{i},{v}"), None, ""),
    "unit from rate": ("fs = 1000\ntime,Mic\n" + rows("{ms},{v}"), None, ""),
    "rate below label": ("Name;Sample rate [Hz]\nTake;1000\n\nMic;Other\n" + rows("{v};0.5"), "Mic", ""),
    "numeric setting": ("Sample rate:\n1000\ndata:\n" + rows("{v}"), None, ""),
    "decimal comma alone": ("Abtastrate: 1000 Hz\nMic\n" + comma(rows("{v}")), None, ""),
    "stamps over midnight": (
        "When,Mic\n"
        + "".join(
            f"{np.datetime64('2024-02-28T23:59:59.950') + np.timedelta64(i, 'ms')},{v}\n"
            for i, v in enumerate(VALUES)
        ),
        None,
        "",
    ),
    "words in a column": ("State,Time [s],Mic\n" + rows("idle,{t},{v}"), None, ""),
    "footer": ("Time [s],Mic\n" + rows("{t},{v}") + ",\n\nTotal,3.5\nEnd\n", None, ""),
    "short channel": ("t [s],Mic,Long\n" + rows("{t},{v},1.5") + "0.1,,2.5\n0.101,,2.5\n", "Mic", ""),
    "channels in rows": (
        "Sample rate,1000\nMic," + ",".join(map(str, VALUES)) + "\nB" + ",1.5" * 100,
        "Mic",
        "",
    ),
    "lvm": (LVM + SEGMENT + rows("\t7.5\t{v}"), "Mic", "g"),
    "lvm comments": (LVM + SEGMENT + TIMED[0].replace("\n", "\tstart 1\n") + "".join(TIMED[1:]), 3, "g"),
    "lvm segments": (LVM + SEGMENT + "".join(TIMED[:50]) + "\n" + SEGMENT + "".join(TIMED[50:]), "Mic", "g"),
    "two time columns": ("t [s]\tSlow\tt [s]\tMic\n" + rows("{i}\t1.5\t{t}\t{v}"), "Mic", ""),
    "catman": (
        "HBM\n\nZeit 1 CH=1\tMic\ns\tµm/m\ndt =1 ms\tdt =1 ms\nCH 0\tCH 1\n0  Zero\t0 V Zero\n\n"
        + rows("{t}\t{v}"),
        None,
        "µm/m",
    ),
    "scope": ("Horizontal Units,S\nRecord Length,100\nTIME,CH1\n" + rows("{t:e},{v}"), None, ""),
    "scope interval": ("Horizontal Units,s\nSample Interval,1e-3\nCH1\n" + rows("{v}"), None, ""),
    "lvm in milliseconds": (
        LVM
        + SEGMENT.replace("Delta_X\t0.002000\t0.001000", "X_Unit_Label\tms\tms\t\nDelta_X\t2.0\t1.0")
        + rows("\t7.5\t{v}"),
        "Mic",
        "g",
    ),
    "acceleration": ("t [s]\tAcc [m/s²]\n" + rows("{t}\t{v}"), None, "m/s²"),
    "waveform export": (
        "waveform\t[0]\t[1]\ndelta t\t0.001\t0.001\n\ntime\tY[0]\tY[1]\n"
        + rows("01/02/2024 10:00:0{t:.6f}\t1.5\t{v}"),
        "Y[1]",
        "",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("cp1252", "\r\n"), ("utf-16", "\r")])
def test_layouts(save, layout, encoding, newline):
    content, channel, unit = LAYOUTS[layout]
    recording = read(save(content.replace("\n", newline), encoding), channel)
    assert recording.samples.tolist() == VALUES.tolist()
    assert (recording.sample_rate, recording.unit) == (1000, unit)


@pytest.mark.parametrize("encoding", [None, "gbk", "latin-1"])
def test_a_chinese_rate_is_read_even_in_the_wrong_encoding(save, encoding):
    path = save("采样频率\N{FULLWIDTH COLON}5120Hz\n振动\n" + rows("{v}"), "gbk")
    assert read(path, encoding=encoding).sample_rate == 5120


def test_encoding_overrides_detection(save):
    path = save("t [s]\tШип\n" + rows("{t}\t{v}"), "cp1251")
    assert read(path, "Шип", encoding="cp1251").channel == "Шип"
    with pytest.raises(InputError, match="encoding 'klingon' is unknown"):
        read(path, encoding="klingon")


@pytest.mark.parametrize(("rate", "digits"), [(5120, ".5f"), (20000, ".4f"), (8000, ".4f"), (44100, ".6g")])
def test_the_rate_is_fitted_to_rounded_times(save, rate, digits):
    path = save("t [s],a\n" + rows(f"{{t:{digits}}},{{v}}", rate, np.resize(VALUES, 80_000)))
    assert read(path).sample_rate == rate


def without(content, *numbers):
    return "".join(line for i, line in enumerate(content.splitlines(keepends=True), 1) if i not in numbers)


PLAIN = LAYOUTS["plain"][0]
UNSETTLED_RATES = {
    "no sample rate and has no time": rows("{v}"),
    "unit of its time column is unknown": "time,a\n" + rows("{t},{v}"),
    "only counts the rows": "time [s],a\n" + rows("{i},{v}"),
    "states no sample rate": "Delta_X\t1.000000\nX_Value\ta\n" + rows("\t{v}"),
    "contradicts": "Sample rate: 2000 Hz\n" + PLAIN,
    "two sample rates": "Sample rate: 2000 Hz\ndt = 1 ms\n" + rows("{v}"),
    "has a gap after sample 49": without(PLAIN, 51),
    "runs backwards": PLAIN + rows("{t},{v}"),
    "rate changes": PLAIN + "".join(f"{0.1 + i * 0.0012:.4f},1.5\n" for i in range(100)),
    "not time": LVM + SEGMENT.replace("\tF\t", "\t\t").replace("Time", "Angle") + rows("\t\t{v}"),
    "speed of a shaft": "fs = 24.93 Hz\n" + rows("{v}"),
    "segments": LVM + 2 * (SEGMENT.replace("\tF\t", "\t\t") + rows("\t\t{v}")),
}


@pytest.mark.parametrize("cause", UNSETTLED_RATES)
def test_an_unsettled_rate_is_refused_until_given(save, cause):
    path = save(UNSETTLED_RATES[cause])
    with pytest.raises(InputError, match=rf"take.txt.*{cause}.*sample_rate"):
        read(path)
    assert read(path, sample_rate=123).sample_rate == 123


@pytest.mark.parametrize(
    ("content", "channel", "cause"),
    [
        (PLAIN, 1, "time or a row count"),
        (PLAIN, "Mike", "no channel 'Mike'.*'Mic'"),
        ("a,b\n" + rows("{v},{v}"), None, "2 channels.*'a'.*'b'"),
        ("a,a\n" + rows("{v},{v}"), "a", "ambiguous"),
        ("time,1,2\n" + rows("{t},{v},{v}"), 2, "ambiguous"),
        ("a,b\n" + rows("{v},({v:.2f})").replace("-", ""), None, "2 channels"),
        (PLAIN.replace("0.05,", "0.05,x"), None, "Line 52"),
        (PLAIN.replace("0.05,", "0.05,1.5,"), None, "Line 52.*3 cells"),
        (PLAIN.replace("0.05,", "0.05,\n0.05,"), None, "Line 52.*empty"),
        (PLAIN.replace("0.002,", "paused\n0.002,"), None, "Line 4.*interrupts"),
        ("mic\n" + rows("{v}") + "\n" + rows("{v}"), None, "Line 102.*missing value"),
        ("mic\n" + rows("{v}") * 99 + '""\n' + rows("{v}"), None, "Line 9902.*missing value"),
        (PLAIN + "0.1,NaN\n", None, "Sample 101.*NaN"),
        (PLAIN + "0.1", None, "truncated"),
        (rows("{v:.5e}")[:-2], None, "truncated"),
        ("about " + rows("{v:.4f}"), None, "first row"),
        ("12,5\n13,25\n11,75\n", 1, "two columns or one"),
        ("a\tb\n" + "1,234\t5.5\n999\t5.5\n" * 9, "a", "decimals or thousands"),
        ("t,a\n" + comma(rows("{t:.3f},{v:.4f}")), 2, "both separator and decimal"),
        ("Frequency [Hz],Level\n" + rows("{i},{v}"), None, "spectrum"),
        ("Order,Level\n" + rows("{t},{v}"), None, "spectrum"),
        (LVM + SEGMENT.replace("Time", "Frequency") + rows("\t7.5\t{v}"), "Mic", "spectrum"),
        (LVM + SEGMENT.replace("Time", "Order") + "".join(TIMED), "Mic", "spectrum"),
        (LVM + SEGMENT + "".join(TIMED[:30]), "Mic", "truncated: 30 of 50"),
        (LVM + SEGMENT + "".join(TIMED[:50]) + SEGMENT + "".join(TIMED[50:80]), "Mic", "truncated: 30 of 50"),
        (LVM + SEGMENT + "".join(TIMED[:50]) + SEGMENT, "Mic", "truncated"),
        (rows("{t},{v}", values=VALUES / 7)[:-9], 2, "truncated"),
        (rows("{t};{v:.4f};")[:-4], 2, "truncated"),
        (",".join(f"{v:.4f}" for v in VALUES)[:-2], None, "truncated"),
        (PLAIN + "0.1,9.9E+37\n", None, "Sample 101.*overload"),
        (PLAIN + "0.1,#N/A\n0.101,#N/A\n", None, "#N/A"),
        ("mic,rpm\n" + rows("#N/A,{v}"), None, "2 channels|no table"),
        ("rpm,mic\n" + rows("{v},#N/A"), None, "2 channels"),
        ("Notes\nGain,3\n", None, "no table"),
    ],
)
def test_refusals(save, content, channel, cause):
    with pytest.raises(InputError, match=cause):
        read(save(content), channel, 1000)


@pytest.mark.parametrize("header", ["0,1,2\n", ",0,1\n"])
def test_a_header_that_numbers_the_columns_is_no_sample(save, header):
    content = header + rows("{i},1.5,{v}" if header[0] == "," else "2.5,1.5,{v}")
    assert read(save(content), "column 3", 1000).samples.tolist() == VALUES.tolist()


@pytest.mark.parametrize("content", [rows("{v}\n"), rows("{v}\r\r"), "\n" + rows("{v}") + "\n\nEnd\n\n"])
def test_a_lone_column_may_be_double_spaced_or_padded(save, content):
    assert read(save("mic\n" + content), None, 1000).samples.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        ["Record Length,1.0e+02,", "Sample Interval,1.0e-03,", ",,", "Source,CH1,", "Horizontal Units,s,"],
        ['"Record Length",100,"Points"', '"Sample Interval",1E-03,s', '"",,', '"Horizontal Offset",-0.05,s'],
    ],
)
@pytest.mark.parametrize(
    ("line", "channel"), [("{0},{1},{2},\r\n", None), ("{0},{1},7.5,,{0},{1},{2}\n", 11)]
)
def test_settings_beside_the_table(save, settings, line, channel):
    margins = settings + [",,"] * 100
    recording = read(
        save("".join(line.format(margins[i], i / 1000, v) for i, v in enumerate(VALUES))), channel
    )
    assert (recording.samples.tolist(), recording.sample_rate) == (VALUES.tolist(), 1000)


def timed(times, digits):
    return "t [s],a\n" + "".join(f"{t:{digits}},1.5\n" for t in times)


@pytest.mark.parametrize("every", [3, 4, 5, 7, 10, 50, 700])
@pytest.mark.parametrize(("rate", "jitter"), [(1000, 0), (2000, 0), (1000, 0.1), (1000, 0.25)])
def test_lost_rows_are_neither_rounding_nor_jitter(save, every, rate, jitter):
    kept = np.flatnonzero(np.arange(1, 1400) % every)
    times = (kept + np.random.default_rng(every).uniform(-jitter, jitter, len(kept))) / rate
    with pytest.raises(InputError, match="gap"):
        read(save(timed(times, ".8f")))


def test_lost_rows_give_an_unusual_rate_where_digits_cannot_tell(save):
    with pytest.raises(InputError, match="gap"):
        read(save(timed(np.flatnonzero(np.arange(1, 1400) % 7) / 1000, ".3f")))
    assert read(save("Sample rate: 857 Hz\n" + timed(np.arange(1400) / 857, ".3f"))).sample_rate == 857


@pytest.mark.parametrize("count", [300, 5000])
@pytest.mark.parametrize("kind", ["uniform", "normal", "late"])
def test_stamps_may_jitter(save, count, kind):
    rng = np.random.default_rng(count)
    errors = {
        "uniform": rng.uniform(-0.35, 0.35, count),
        "normal": rng.normal(0, 0.1, count),
        "late": rng.exponential(0.05, count),
    }
    assert read(save(timed((np.arange(count) + errors[kind]) / 1000, ".7f"))).sample_rate == 1000


@pytest.mark.parametrize(("width", "count"), [(320, 150), (10_000, 40)])
def test_a_wide_table(save, width, count):
    table = np.random.default_rng(0).normal(size=(count, width)).round(20 if width < 1000 else 3)
    path = save(",".join(f"c{i}" for i in range(width)) + "\n")
    with path.open("a") as file:
        np.savetxt(file, table, "%.18e" if width < 1000 else "%.3f", ",")
    assert np.array_equal(read(path, f"c{width - 1}", 1000).samples, table[:, -1])


def test_several_channels_share_one_pass(save, monkeypatch):
    path = save(LAYOUTS["short channel"][0])
    passes, body = [], reader._body
    monkeypatch.setattr(reader, "_body", lambda *arguments: passes.append(1) or body(*arguments))
    short, long = read_channels(path, [Wanted("Mic"), Wanted("Long")])
    assert (short.samples.tolist(), long.samples.tolist()) == (VALUES.tolist(), [1.5] * 100 + [2.5] * 2)
    assert (short.sample_rate, long.sample_rate, len(passes)) == (1000, 1000, 1)


def test_a_slow_wave_is_not_taken_for_time(save):
    slow = np.sin(np.arange(5000) / 500)
    assert np.array_equal(read(save(rows("{v},1.5", values=slow)), 1, 1000).samples, slow)


@pytest.mark.parametrize(
    "line",
    ["Sample rate 2: 500", "Sample rate: 20,000 Hz", "采样频率: 20千赫", "dt = 0.05", "Filter: 500 Hz"],
)
def test_an_unclear_statement_gives_no_rate(save, line):
    with pytest.raises(InputError, match="no sample rate"):
        read(save(f"{line}\na,b\n" + rows("{v},1.5")), "a")


@pytest.mark.parametrize("name", ["2004.02.12.10.32.39", "take.xls"])
def test_text_under_other_suffixes(save, name):
    assert read(save(PLAIN, name=name)).sample_rate == 1000


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_blocks_join_and_faults_keep_their_line(save, monkeypatch, encoding, newline):
    monkeypatch.setattr(reader, "HEAD_BYTES", 3001)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 20_011)
    values = np.r_[np.zeros(2000), np.resize(VALUES, 9000)]
    content = "t [ms];a [µm]\n" + comma(rows("{i};{v:g}", values=values))
    assert np.array_equal(read(save(content.replace("\n", newline), encoding)).samples, values)
    with pytest.raises(InputError, match="Line 9002:"):
        read(save(content.replace("\n9000;", "\n9000;x").replace("\n", newline), encoding))


@st.composite
def exports(draw):
    """A table as some recorder might write it: the lines above, the rows, the separator and the numbers."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    delimiter = draw(st.sampled_from(["\t", ",", ";", " ", ", ", "   "]))
    mark = "." if "," in delimiter else draw(st.sampled_from(".,"))
    digits = draw(st.sampled_from([".0f", ".3f", ".6f", ".5e", "g"]))
    size = draw(st.integers(20, 300)), draw(st.integers(1, 4))
    numbers = rng.normal(draw(st.sampled_from([0, 50])), draw(st.sampled_from([2, 900])), size)
    cells = [[format(number, digits) for number in row] for row in numbers]
    table = np.array(cells, dtype=float)
    header = [f"ch{i}" for i in range(size[1])]
    if draw(st.booleans()):
        header, cells = ["t[s]", *header], [[f"{i / 5120:.5f}", *row] for i, row in enumerate(cells)]
    notes = ["Recorder 3.1", "", "2024-03-01 10:00:00", f"Gain{delimiter}10", "Take: 4, bench 2", "-----"]
    above = draw(st.lists(st.sampled_from(notes), max_size=5))
    above += [delimiter.join(header)] if draw(st.booleans()) else []
    end = draw(st.sampled_from(["", delimiter]))
    return above, [[cell.replace(".", mark) for cell in row] for row in cells], delimiter, end, table


def read_last_column(folder, above, cells, delimiter, end, width):
    path = folder / "drawn.txt"
    path.write_text("\n".join([*above, *(delimiter.join(row) + end for row in cells), ""]))
    return read(path, width, 5120).samples


@settings(max_examples=200)
@given(exports())
def test_the_table_read_is_the_table_written(tmp_path_factory, export):
    above, cells, delimiter, end, table = export
    try:
        samples = read_last_column(
            tmp_path_factory.getbasetemp(), above, cells, delimiter, end, len(cells[0])
        )
    except InputError as error:
        assert re.search("could be two columns|decimals? or thousands", str(error))
    else:
        assert np.array_equal(samples, table[:, -1])


@settings(max_examples=200)
@given(
    exports(), st.floats(0, 1), st.integers(0, 4), st.sampled_from(["", "NaN", "#VALUE!", "1.2.3x", "12.5 7"])
)
def test_a_damaged_table_is_refused_or_read_right(tmp_path_factory, export, where, column, damage):
    above, cells, delimiter, end, table = export
    width = len(cells[0])
    row = round(where * (len(cells) - 1))
    # At either end of a single column, an empty cell is a margin.
    is_margin = width == 1 and row in (0, len(cells) - 1)
    cells[row][column % width] = damage or ("?" if is_margin else "")
    try:
        samples = read_last_column(tmp_path_factory.getbasetemp(), above, cells, delimiter, end, width)
    except InputError:
        return
    assert np.array_equal(samples, table[:, -1])


def test_real_exports(shared):
    with (shared / "daq" / "expected.csv").open(encoding="utf-8") as file:
        expectations = list(csv.DictReader(file))
    assert expectations
    for row in expectations:
        got = read(
            shared / "daq" / row["file"], row["channel"] or None, float(row["given_rate"] or 0) or None
        )
        assert got.sample_rate == pytest.approx(float(row["sample_rate"]), rel=1e-4), row["file"]
        measured = len(got.samples), got.samples[0], got.samples[-1], np.sqrt(np.mean(got.samples**2))
        expected = [float(row[key]) for key in ("n_samples", "first", "last", "rms")]
        assert measured == pytest.approx(expected, rel=1e-7), row["file"]
