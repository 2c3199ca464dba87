"""Files that a plain call to their library would misread or refuse."""

import csv
import gzip
import locale
import platform
import shutil
import sys
import zipfile
from decimal import Decimal

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from asammdf import MDF, Signal
from nptdms import ChannelObject, TdmsWriter
from pyarrow import parquet
from scipy.io import savemat
from scipy.sparse import csc_matrix

from enginediag.errors import InputError
from enginediag.io.read import read

MIC = np.random.default_rng(0).integers(-60, 60, size=400) / 64
TIME = np.arange(400) / 8000
RPM = 1500 + np.arange(400) % 7.0
WAVEFORM = {"wf_increment": 1 / 8000}
START = np.datetime64("2024-03-01T10:00:00")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_reads(path, channel=None, samples=MIC, rate=8000, unit=None):
    recording = read(path, channel)
    np.testing.assert_allclose(recording.samples, samples, rtol=1e-5)
    assert recording.sample_rate == rate
    assert unit in (None, recording.unit)


def assert_refused(path, cause, channel=None):
    with pytest.raises(InputError, match=cause) as refusal:
        read(path, channel)
    assert "truncated" in cause or not {"truncated,", "truncated:"} & set(str(refusal.value).split())


def edit(path, change):
    with open(path, "r+b") as file:  # noqa: PTH123
        data = change(file.read())
        file.seek(0)
        file.write(data)
        file.truncate()
    return path


def tdms(*segments, index=False, **others):
    """One segment of the microphone for each set of properties."""
    with TdmsWriter("a.tdms", index_file=index) as writer:
        for properties in segments:
            beside = [ChannelObject("G", name, *content) for name, content in others.items()]
            writer.write_segment([*beside, ChannelObject("G", "mic", MIC, properties)])
    return "a.tdms"


def linear(slope):
    scale = {"Scale_Type": "Linear", "Linear_Slope": slope, "Linear_Y_Intercept": 0.0}
    return WAVEFORM | {f"NI_Scale[0]_{key}": value for key, value in scale.items()}


def started(milliseconds):
    return WAVEFORM | {"wf_start_time": START + np.timedelta64(milliseconds, "ms")}


def test_a_stale_tdms_index_is_ignored():
    tdms(WAVEFORM, index=True)
    assert_reads(tdms(WAVEFORM, {}, {}), samples=np.tile(MIC, 3))


@pytest.mark.parametrize("stated", [lambda size: 2**64 - 1, lambda size: size + 28])
def test_a_tdms_segment_of_the_wrong_size(stated, capfd):
    path = edit(
        tdms(WAVEFORM), lambda data: data[:12] + stated(len(data) - 28).to_bytes(8, "little") + data[20:]
    )
    assert_reads(path)
    assert_refused(edit(path, lambda data: data[:-80]), "truncated")
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("segments", "cause"),
    [
        ([WAVEFORM, {"wf_increment": 1 / 2000}], "rate changes"),
        ([WAVEFORM, {"wf_increment": 1 / 2000}, {}, WAVEFORM], "rate changes"),
        ([started(0), started(3_600_000)], "3599.95 s apart"),
        ([started(0), started(50), started(300)], "0.2 s apart"),
        ([WAVEFORM | {"wf_start_offset": 0.0}, {"wf_start_offset": 9.0}], "do not join"),
        ([linear(1.0), linear(2.0), linear(1.0)], "scale or unit .* changes"),
        ([linear(2.0), {"NI_Scaling_Status": "scaled"}], "scale or unit .* changes"),
        ([WAVEFORM | {"unit_string": "V"}, {"unit_string": "mV"}], "scale or unit .* changes"),
        ([WAVEFORM | {"NI_Scale[0]_Scale_Type": "Reciprocal"}], "'Reciprocal', which cannot be applied"),
        ([WAVEFORM | {"NI_Scale[0]_Scale_Type": "Linear"}], "numbers are missing"),
        ([WAVEFORM | {"wf_xname": "Crank angle"}], "not time"),
        ([WAVEFORM | {"wf_xunit_string": "deg"}], "not time"),
        ([WAVEFORM | {"wf_xname": "Order"}], "spectrum"),
        ([WAVEFORM | {"wf_xname": "Frequency [Hz]"}], "spectrum"),
    ],
)
def test_tdms_refusals(segments, cause):
    assert_refused(tdms(*segments), cause)


@pytest.mark.parametrize(
    "segments",
    [
        [started(0), started(52), started(99)],
        [started(0), started(0)],
        [WAVEFORM, {"wf_increment": 1 / 8000 + 1e-19}],
        [{}, WAVEFORM | {"unit_string": "Pa"}],
        [linear(1.0), linear(1.0)],
        [{"wf_increment": 0.125, "wf_xname": "Zeit", "wf_xunit_string": "ms"}],
    ],
)
def test_tdms_segments_that_join(segments):
    slow = np.ones(4), {"wf_increment": 1 / 80}
    assert_reads(tdms(*segments, slow=slow), "mic", np.tile(MIC, len(segments)))


@pytest.mark.parametrize(
    ("name", "values", "properties"),
    [
        ("T1", 80 + TIME, WAVEFORM),
        ("T1", 80 + TIME, {}),
        ("T", 80 + MIC, {}),
        ("injection", 2 + TIME, WAVEFORM | {"unit_string": "ms"}),
        ("injection", 2 + MIC, {"unit_string": "ms"}),
    ],
)
def test_a_temperature_or_a_duration_is_no_clock(name, values, properties):
    path = tdms(WAVEFORM, **{name: (values, properties)})
    assert_reads(path, "mic")
    assert np.array_equal(read(path, name, 8000).samples, values)
    if "wf_increment" not in properties:
        header = f"{name} [ms]" if properties else name
        parquet.write_table(pa.table({header: values, "mic": MIC}, metadata={"fs": "8000"}), "a.parquet")
        np.savetxt("a.csv", np.c_[values, MIC], "%.6f", ",", header=f"fs = 8000\n{header},mic", comments="")
        assert_reads("a.parquet", "mic")
        assert_reads("a.csv", "mic")


def test_a_latin_1_unit_in_tdms():
    path = edit(tdms(WAVEFORM | {"unit_string": "m/s@"}), lambda data: data.replace(b"m/s@", b"m/s\xb2"))
    assert_reads(path, unit="m/s²")


def uff(axis=(17, "Time", "s"), unit="NONE", *, count=400, floats=None, length=None):
    kind, name, axis_unit = axis
    label = "{:10d}    0    0    0 {:20} {:20}".format
    lines = ["    -1", "   164", "         5mm (milli newton)            2"] if length else []
    lines += [f"{length:25.17E}{1000:25.17E}{1:25.17E}", f"{273.15:25.17E}", "    -1"] if length else []
    lines += [
        "    -1",
        f"    58b     1{floats:6d}          11        1600     0     0" if floats else "    58",
    ]
    lines += [
        "mic",
        *["NONE"] * 4,
        "    1         0    0         0 NONE               1   3 NONE               0   0",
    ]
    lines += [f"{2:10d}{count:10d}{1:10d}{0:13.5E}{1 / 8000:13.5E}{0:13.5E}", label(kind, name, axis_unit)]
    lines += [label(12, "NONE", unit), *[label(0, "NONE", "NONE")] * 2, ""]
    rows = "".join("".join(f"{x:13.5E}" for x in MIC[at : at + 6]) + "\n" for at in range(0, 400, 6))
    body = MIC.astype("<f4").tobytes() if floats else rows.encode()
    with open("a.uff", "wb") as file:  # noqa: PTH123
        file.write("\n".join(lines).encode("latin-1") + body + b"    -1\n")
    return "a.uff"


def test_uff_values_and_units():
    assert_reads(uff(unit="m/s²"), unit="m/s²")
    assert_reads(uff(floats=2))
    assert_reads(uff(count=100))
    assert_reads(uff(length=1000), samples=MIC / 1000, unit="m/s²")
    assert_reads(uff(unit="mm/s2", length=1000), unit="mm/s2")
    assert_refused(uff(unit="m/s2", length=1000), "set 164")
    assert_refused(uff(floats=3), "IBM floats")
    assert_refused(uff(floats=1), "DEC VMS floats")


@pytest.mark.parametrize(
    ("axis", "cause"),
    [
        ((20, "NONE", "NONE"), "spectrum"),
        ((0, "Order", "NONE"), "spectrum"),
        ((19, "NONE", "NONE"), "not time"),
        ((17, "Crank angle", "NONE"), "not time"),
        ((1, "NONE", "deg"), "not time"),
    ],
)
def test_a_uff_axis_that_is_not_time(axis, cause):
    assert_refused(uff(axis), cause)


def mdf(*groups):
    with MDF() as file:
        for number, signal in enumerate(groups):
            file.append([signal], acq_name=f"task{number}")
        return file.save("a.mf4", overwrite=True)


def test_mdf_channels_have_their_own_clock_and_conversion():
    counts = Signal((MIC * 64).astype(np.int16), TIME, "Pa", name="mic", conversion={"a": 1 / 64, "b": 0})
    path = mdf(counts, Signal(MIC, 4 * TIME, name="mic"))
    assert_reads(path, "task0/mic", unit="Pa")
    assert_reads(path, "task1/mic", rate=2000)
    assert_refused(path, "ambiguous", "mic")


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"master_metadata": ("crank", 2)}, "not time"),
        ({"invalidation_bits": np.arange(400) == 17}, "Sample 18 .* missing"),
        ({"timestamps": TIME + (TIME > 0.02)}, "gap"),
        ({"conversion": {"val_0": 0, "text_0": "off", "default": b"on"}}, "no plain numbers"),
    ],
)
def test_mdf_refusals(details, cause):
    assert_refused(mdf(Signal(MIC, **{"timestamps": TIME, "name": "mic"} | details)), cause)


def mat(**variables):
    savemat("a.mat", variables)
    return "a.mat"


def hdf5(**variables):
    with h5py.File("a.h5", "w") as file:
        file.update(variables)
    return "a.h5"


def npz(**variables):
    np.savez("a.npz", **variables)
    return "a.npz"


@pytest.mark.parametrize("save", [mat, hdf5, npz])
class TestNamedArrays:
    def test_a_channel_with_its_own_time(self, save):
        path = save(Sample_rate=8000, D1_Mic=MIC, D1_time_Mic=TIME, D1_Acc=MIC, D1_time_Acc=4 * TIME)
        assert_reads(path, "D1_Mic")
        assert_reads(path, "D1_Acc", rate=2000)
        assert_refused(save(fs=8000, mic=MIC, mic_time=2.5 * TIME), "contradicts")
        assert_refused(save(fs=8000, mic=MIC, t1=TIME, t2=2 * TIME), "several time columns")

    def test_a_unit_in_a_name(self, save):
        assert_reads(save(time_ms=1000 * TIME, mic=MIC))

    def test_fs_may_be_the_shaft(self, save):
        assert_refused(save(mic=MIC, fs=24.93), "shaft")
        assert_reads(save(mic=MIC, fs=24.93, sample_rate=8000))
        assert_reads(save(mic=MIC, fs=50, t=np.arange(400) / 50), rate=50)

    def test_oscilloscopes(self, save):
        assert_reads(save(A=MIC, Tstart=0.0, Tinterval=1 / 8000, Length=400))
        scope = {"data": MIC, "sampleInterval": 1 / 8000, "verticalUnits": "V"}
        assert_reads(save(**scope, horizontalUnits="s"), unit="V")
        assert_refused(save(**scope, horizontalUnits="Hz"), "spectrum")
        assert_refused(save(**scope), "no sample rate")

    def test_a_spectrum_is_no_waveform(self, save):
        assert_refused(save(freq=TIME, level=MIC, fs=8000), "spectrum")
        assert_refused(save(freq=TIME[:200], level=MIC[:200], mic=MIC, fs=8000), "spectrum", "level")

    @pytest.mark.parametrize("signal", [MIC + 1j, MIC.reshape(4, 10, 10), MIC.astype("S")])
    def test_another_channel_is_not_taken_for_the_signal(self, save, signal):
        path = save(mic=signal, rpm=RPM, fs=8000)
        assert_refused(path, "2 channels")
        assert_refused(path, "cannot be read", "mic")

    def test_a_mask_is_read_only_by_name(self, save):
        assert_refused(save(valid=MIC > 0, fs=8000), "logical mask")
        assert_reads(save(mic=MIC, valid=MIC > 0, fs=8000))
        assert_reads(save(mic=MIC, valid=MIC > 0, fs=8000), "valid", MIC > 0)

    @pytest.mark.parametrize("code", [9.9e37, -9.9e37, 9.91e37])
    def test_an_overload_code(self, save, code):
        with pytest.raises(InputError, match=r"Sample 401 .* overload"):
            read(save(mic=np.r_[MIC, code].astype(np.float32), fs=8000), scale=1e-30)


def test_testlab_and_matlab_objects():
    def export(unit):
        axis = {"start_value": 0.0, "increment": 1 / 8000, "quantity": {"label": unit}}
        return mat(Signal={"x_values": axis, "y_values": {"values": MIC, "quantity": {"label": "g"}}})

    assert_reads(export("s"), unit="")  # the values are in m/s², whatever the label says
    assert_refused(export("Hz"), "spectrum")
    assert_reads(mat(mic=MIC, settings={"fs": 8000, "unused": []}))
    assert_refused(mat(mic=csc_matrix(MIC), rpm=RPM, fs=8000), "2 channels")


def test_hdf5_attributes_tables_and_links():
    with h5py.File("a.h5", "w") as file:
        file.attrs["fs"] = 1000
        file.create_dataset("rig/mic", data=MIC, compression="gzip").attrs.update(
            sampleRateHz=8000, units=b"Pa"
        )
        file["rig/slow"] = MIC
        file["table"] = np.rec.fromarrays([8 * TIME, MIC], names=["time_s", "acc [g]"])
        file.create_dataset("packed", data=(MIC * 64).astype("i2")).attrs["scale_factor"] = 1 / 64
        file.create_dataset("outside", (400,), "f8", external=[("a.bin", 0, 3200)])
    assert_reads("a.h5", "mic", unit="Pa")
    assert_reads("a.h5", "rig/slow", rate=1000)
    assert_reads("a.h5", "table/acc", rate=1000, unit="g")
    assert_refused("a.h5", "scale_factor", "packed")
    assert_refused("a.h5", "other files", "outside")


def test_pickles_are_never_loaded():
    path = npz(mic=MIC, notes={"bench": 4}, fs=8000)
    assert_reads(path, "mic")
    assert_refused(path, "pickled", "notes")


@pytest.mark.parametrize(
    ("signal", "is_read"),
    [
        (pa.array(map(Decimal, MIC), pa.decimal128(12, 6)), True),
        (pa.array(MIC.astype(np.float16)), True),
        (pa.array(MIC.astype(str)), False),
        (pa.array(MIC.astype(str)).dictionary_encode(), False),
        (pa.array([[x] for x in MIC]), False),
    ],
)
def test_parquet_types(signal, is_read):
    parquet.write_table(
        pa.table({"time [s]": TIME, "state": ["idle"] * 400, "mic": signal, "rpm": RPM}), "a.parquet"
    )
    assert_refused("a.parquet", "2 channels")
    if is_read:
        assert_reads("a.parquet", "mic")
    else:
        assert_refused("a.parquet", "cannot be read", "mic")


def workbook(*columns):
    book = openpyxl.Workbook()
    for row in [("time [s]", "rpm", "mic")[-len(columns) :], *zip(*columns, strict=True)]:
        book.active.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def test_workbook_cells_without_values():
    failing = [*MIC[:300], *["#N/A"] * 100]
    assert_refused(workbook(TIME, RPM, failing), "Line 302: '#N/A'", "mic")
    assert_refused(workbook(failing), "Line 302: '#N/A'")
    for cell in ("#DIV/0!", "=B2*2"):
        assert_refused(workbook(TIME, RPM, [cell] * 400), "2 channels")
    assert_refused("a.xlsx", "FORMULA_NEVER_CALCULATED", "mic")
    assert_reads(workbook(TIME, RPM, [None] * 400), samples=RPM)


def test_archives_hold_one_text_table(tmp_path):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.writestr(name, "1.5\n" * 50)
    assert_refused("a.zip", "2 files. Unpack")
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / tdms(WAVEFORM)).read_bytes()))
    assert_refused("a.gz", "other than a text table")


def test_a_missing_dewesoft_reader_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "dwdatareader", None)
    (tmp_path / "a.dxd").write_bytes(b"MULTI_STREAM_FILE_VER0210" + bytes(5000))
    assert_refused("a.dxd", "pip install dwdatareader")


def test_a_cut_dewesoft_file(shared):
    path = shutil.copyfile(shared / "daq" / "more" / "dewesoft_motor.dxd", "a.dxd")
    assert_refused(edit(path, lambda data: data[: len(data) * 9 // 10]), "truncated")


def test_collected_examples(shared):
    folder = shared / "daq" / "more"
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        expectations = list(csv.DictReader(file))
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):  # where Dewesoft's library runs
        expectations = [row for row in expectations if not row["file"].endswith(".dxd")]
    assert expectations
    before = locale.setlocale(locale.LC_ALL)
    for row in expectations:
        try:
            got = read(folder / row["file"], row["channel"] or None)
        except InputError as error:
            assert row["may_refuse"] or not row["sample_rate"], error
            assert "truncated" not in str(error) or row["file"].startswith("cut"), error
            continue
        assert row["sample_rate"], f"{row['file']} must be refused"
        assert got.sample_rate == pytest.approx(float(row["sample_rate"]), rel=1e-5), row["file"]
        assert len(got.samples) == int(row["n_samples"]), row["file"]
        assert np.sqrt(np.mean(got.samples**2)) == pytest.approx(float(row["rms"]), rel=1e-3), row["file"]
        assert row["unit"] in ("", got.unit), row["file"]
        assert locale.setlocale(locale.LC_ALL) == before, row["file"]
