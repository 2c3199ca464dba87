import gzip
import os
import subprocess
import sys
import zipfile
from functools import partial

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import pyuff
import soundfile
from asammdf import MDF, Signal
from nptdms import ChannelObject, RootObject, TdmsWriter
from pyarrow import parquet
from scipy.io import savemat

from enginediag.errors import InputError
from enginediag.io.inspect import describe
from enginediag.io.read import read
from enginediag.io.recording import same_unit

# Multiples of 2**-6 survive every format exactly.
OTHER, MIC = np.random.default_rng(0).integers(-60, 60, size=(2, 400)) / 64
TIME = np.arange(400) / 8000


def sound(path):
    soundfile.write(path, np.c_[OTHER, MIC], 8000)
    return 2


def classic_mat(path):
    savemat(path, {"take": {"other": OTHER, "mic": MIC}, "settings": {"SampleRate": "8000"}})
    return "take.mic"


def hdf5_mat(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["take/data"] = np.array([OTHER, MIC])
        file["take/fs"] = [[8000.0]]
        file["note"] = np.array([[ord(letter)] for letter in "a note"], np.uint16)
        file["note"].attrs["MATLAB_class"] = np.bytes_("char")
    return "take.data/2"


def tdms(path, samples=MIC, **properties):
    with TdmsWriter(path) as writer:
        for part in (slice(200), slice(200, None)):
            waveform = {"wf_increment": 1 / 8000, "unit_string": "Pa"} | properties
            other, mic = (
                ChannelObject("G", "other", OTHER[part]),
                ChannelObject("G", "mic", samples[part], waveform),
            )
            writer.write_segment([RootObject(), other, mic])
    return "G/mic"


def uff(path, **fields):
    for name, samples in (("other", OTHER), ("mic", MIC)):
        content = {"type": 58, "binary": 0, "func_type": 1, "id1": name, "x": TIME, "data": samples}
        content |= {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1, "abscissa_spacing": 1}
        content |= {"orddenom_spec_data_type": 0, "abscissa_spec_data_type": 17}
        pyuff.UFF(str(path)).write_sets(content | fields, "add")
    return "mic"


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Operator number", 7])
    for title, samples in (("First", OTHER), ("Second", MIC)):
        sheet = book.create_sheet(title)
        for row in [["Bench test"], [], ["Time [s]", "mic [Pa]"], *zip(TIME, samples, strict=True)]:
            sheet.append(row)
    book.save(path)
    return "Second/mic"


def npy(path):
    np.save(path, np.rec.fromarrays([TIME, OTHER, MIC], names=["time_s", "other", "mic"]))
    return "mic"


def table(path):
    stamps = np.datetime64("2024-03-01") + np.arange(400) * np.timedelta64(125, "us")
    parquet.write_table(pa.table({"at": stamps, "other": OTHER, "mic [Pa]": MIC}), path)
    return "mic"


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["take/other"], file["take/mic"] = OTHER, MIC
        file["take"].attrs["sample_rate"] = 8000
    return "take/mic"


def npz(path):
    np.savez_compressed(path, other=OTHER, mic=MIC, fs=8000)
    return "mic"


def mdf(path, version="4.10", **details):
    signals = [Signal(OTHER, TIME, name="other"), Signal(MIC, TIME, "Pa", name="mic", **details)]
    with MDF(version=version) as file:
        file.append(signals[::-1])
        file.save(path, overwrite=True).rename(path)
    return "mic"


def packed_text(path):
    content = "t [s],other,mic\n" + "".join(
        f"{t},{a},{b}\n" for t, a, b in zip(TIME, OTHER, MIC, strict=True)
    )
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(content.encode("utf-16")))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("takes/a.csv", content)
            archive.writestr("__MACOSX/takes/._a.csv", "\0")
    return "mic"


FORMATS = {
    **dict.fromkeys(["a.rf64", "a.w64", "a.aiff", "a.caf"], sound),
    **dict.fromkeys(["a.csv.gz", "a.zip"], packed_text),
    "a.h5": hdf5,
    "a.npz": npz,
    "a.mf4": mdf,
    "a.mdf": partial(mdf, version="3.30"),
    "a.wav": sound,
    "a.FLAC": sound,
    "v5.mat": classic_mat,
    "v73.mat": hdf5_mat,
    "a.tdms": tdms,
    "a.uff": uff,
    "a.xlsx": workbook,
    "a.npy": npy,
    "a.parquet": table,
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats(tmp_path, name):
    channel = FORMATS[name](tmp_path / name)
    recording = read(tmp_path / name, channel)
    assert np.array_equal(recording.samples, MIC)
    assert (recording.sample_rate, recording.samples.dtype) == (8000, np.float64)
    overridden = read(tmp_path / name, channel, 500, scale=2)
    assert np.array_equal(overridden.samples, 2 * MIC)
    assert (overridden.sample_rate, overridden.unit) == (500, "")
    with pytest.raises(InputError, match="2 channels"):
        read(tmp_path / name)


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_file_is_refused(tmp_path, name):
    path = tmp_path / name
    channel = FORMATS[name](path)
    data = path.read_bytes()
    for size in (0, 10, *range(len(data) // 3, len(data) - 8, len(data) // 23)):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match=name):
            read(path, channel)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "v73.mat"])
def test_the_content_decides_the_format_under_any_name(tmp_path, name):
    channel = FORMATS[name](tmp_path / name)
    path = (tmp_path / name).rename(tmp_path / os.fsdecode(b"pr\xfcfung.dat"))
    assert np.array_equal(read(path, channel).samples, MIC)
    assert "pr\\xfcfung" in describe(path).encode().decode()


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
def test_sound_equals_soundfile(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(1).uniform(-1, 1, (70_001, 3)), 8000, subtype)
    assert np.array_equal(read(tmp_path / "a.wav", "3").samples, soundfile.read(tmp_path / "a.wav")[0][:, 2])


def test_tdms_counts_need_a_scale(tmp_path):
    channel = tdms(tmp_path / "a.tdms", (MIC * 64).astype(np.int16))
    with pytest.raises(InputError, match="unscaled counts"):
        read(tmp_path / "a.tdms", channel)
    assert np.array_equal(read(tmp_path / "a.tdms", channel, scale=1 / 64).samples, MIC)


def test_a_tdms_increment_of_one_is_no_rate(tmp_path):
    with pytest.raises(InputError, match="no sample rate"):
        read(tmp_path / "a.tdms", tdms(tmp_path / "a.tdms", wf_increment=1.0))


def test_a_uff_spectrum_is_no_signal(tmp_path):
    with pytest.raises(InputError, match="no numeric signal"):
        read(tmp_path / "a.uff", uff(tmp_path / "a.uff", func_type=2, abscissa_spec_data_type=18))


@pytest.mark.parametrize("array", [MIC, MIC[None], np.c_[TIME, MIC], np.array([TIME, MIC])])
def test_time_is_the_longer_axis_and_no_channel(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    savemat(tmp_path / "a.mat", {"time_domain": array})
    for name in ("a.npy", "a.mat"):
        assert np.array_equal(read(tmp_path / name, sample_rate=8000).samples, MIC)
        with pytest.raises(InputError, match="no sample rate"):
            read(tmp_path / name)


def test_bad_paths_and_options(tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes(range(256)))
    np.save(tmp_path / "nan.npy", [1, np.nan, 2])
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    causes = {
        "gone.wav": "does not exist",
        "": "folder",
        "a.bin": "format is unknown",
        "nan.npy": "Sample 2.*NaN",
    }
    for name, cause in (causes | {"objects.npy": "objects"}).items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read(tmp_path / name, sample_rate=1)
    for option in ({"sample_rate": 0}, {"sample_rate": "fast"}, {"scale": 0}, {"scale": np.nan}):
        with pytest.raises(InputError, match=f"{next(iter(option))} is"):
            read(tmp_path / "nan.npy", **option)


def test_light_imports(tmp_path):
    sound(tmp_path / "a.wav")
    (tmp_path / "a.csv").write_text("t [s],a\n0,1.5\n0.5,2.5\n")
    script = (
        "import sys, enginediag.io.manifest; assert 'numpy' not in sys.modules\n"
        "from enginediag.io.read import read; read('a.wav', 1); read('a.csv')\n"
        "assert not {'pandas', 'scipy', 'av', 'asammdf', 'h5py'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_same_unit():
    alike = [("m/s^2", "m/s²"), ("m/s2", "m s^-2"), ("Volts", "V"), ("µm/m", "um/m"), ("G", "g"), ("", "Pa")]
    unlike = [("mV", "MV"), ("g", "m/s2"), ("mV", "V"), ("m/s", "m/s2"), ("kPa", "Pa"), ("mg", "g")]
    assert [pair for pair in alike if not same_unit(*pair)] == []
    assert [pair for pair in unlike if same_unit(*pair)] == []
