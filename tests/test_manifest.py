import numpy as np
import pytest
import soundfile
import yaml

from enginediag.errors import InputError
from enginediag.io.inspect import describe
from enginediag.io.manifest import read_manifest
from enginediag.io.scaffold import init_project
from enginediag.io.tables import read_csv, write_csv


@pytest.fixture
def parse(tmp_path):
    def parse(content, encoding="utf-8"):
        (tmp_path / "recordings.csv").write_bytes(content.encode(encoding))
        return read_manifest(tmp_path / "recordings.csv")

    return parse


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_manifest_survives_excel(parse, tmp_path, encoding):
    content = (
        "sep=;\r\nBench takes, May;;\r\n\r\n Path ;LABEL;Sample Rate;scale;Oil Temp;\r\n"
        "takes\\c.wav; NA ;20000;0,5;80;\r\n;;;\r\nb.wav;01\r\n\r\na.wav;Zündung;;;;\r\nd.wav;\r\n"
    )
    entries = parse(content, encoding)
    assert [(e.name, e.label) for e in entries] == [
        ("a.wav", "Zündung"),
        ("b.wav", "01"),
        ("d.wav", ""),
        ("takes/c.wav", "NA"),
    ]
    last = entries[-1]
    assert (last.path, last.sample_rate, last.scale) == (tmp_path / "takes" / "c.wav", 20000, 0.5)
    assert last.columns["oil temp"] == "80"


def test_names_are_unique_and_ignore_row_order(parse):
    rows = ["a.wav,x,1,,5", "a.wav,y,1,5,", "a.wav,x,2,,", "b.wav,x,1,0,5"]
    for ordered in (rows, rows[::-1]):
        entries = parse("\n".join(["path,label,channel,start_s,end_s", *ordered]))
        assert [e.name for e in entries] == ["a.wav [1, 0-5 s]", "a.wav [1, 5-end]", "a.wav [2]", "b.wav"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no column 'path'"),
        ("path,label\n", "no recordings"),
        ("path,lable\na,x", "Did you mean 'label'"),
        ("path,label,sampling rate\na,x,1", "Did you mean 'sample_rate'"),
        ("path,label,Label\na,x,y", "appears 2 times"),
        ("path,label\na,Lean mix\nb,leanmix", "Row 3.*case or spacing"),
        ("path,label,group\na,x,M1\nb,x,m1", "Row 3: The group"),
        ("path,label,sample_rate\na,x,20 kHz", "Row 2.*not a number"),
        ("path;label;sample_rate\na;x;20.000", "could be 20 or 20000"),
        ("path,label,sample_rate\na,x,-1", "sample_rate is -1"),
        ("path,label,start_s,end_s\na,x,5,5", "Row 2.*below end_s"),
        ("path,label\n,x", "no usable path"),
        ("path,label\na,lean, cold", "more cells"),
        ('path,label\na.wav,"x\nb.wav,y\n', "unpaired quote"),
        ("path,label\na,x\nsub/../a,y", "Row 3.*same data.*row 2"),
        ("path,label,channel,start_s,end_s\na,x,1,0,6\na,x,,5,9", "same data"),
    ],
)
def test_refusals(parse, content, cause):
    with pytest.raises(InputError, match=f"recordings.csv: .*{cause}"):
        parse(content)


def test_a_link_is_the_same_file(parse, tmp_path):
    (tmp_path / "b.wav").symlink_to("a.wav")
    with pytest.raises(InputError, match="same data"):
        parse("path,label\na.wav,x\nb.wav,y")


def test_tables_defuse_formulas_and_read_back(tmp_path):
    cells = ["=1+1", "-5", "@a", "'=b", "'tis", "-x", 'a,"b"\n']
    write_csv(tmp_path / "t.csv", [{"=h": cell, "n": None if i else -1.5} for i, cell in enumerate(cells)])
    assert (tmp_path / "t.csv").read_text().splitlines()[:4] == ["'=h,n", "'=1+1,-1.5", "-5,", "'@a,"]
    assert [row["=h"] for row in read_csv(tmp_path / "t.csv")] == cells


def test_init_lists_a_folder_and_never_overwrites(tmp_path):
    takes, project = tmp_path / "takes", tmp_path / "project"
    for name, rate, width in [("=1+1/a.wav", 8000, 1), ("ok/deep/b.wav", 16000, 2), (".old/c.wav", 8000, 1)]:
        (takes / name).parent.mkdir(parents=True)
        soundfile.write(takes / name, np.zeros((10, width)), rate)
    (takes / "README.txt").write_text("Notes")
    (takes / "new.csv").write_text("1.5\n2.5\n")
    message = init_project(project, takes)
    entries = read_manifest(project / "recordings.csv")
    assert [(e.path.name, e.label) for e in entries] == [("a.wav", "=1+1"), ("new.csv", ""), ("b.wav", "ok")]
    assert all(entry.path.exists() for entry in entries)
    assert ",'=1+1," in (project / "recordings.csv").read_text()
    assert yaml.safe_load((project / "config.yaml").read_text()) == {"recordings": "recordings.csv"}
    for advice in ("them): ../takes/ok/deep/b.wav.", "Hz: ../takes/new.csv.", "mixed (8000, 16000 Hz)"):
        assert advice in message
    with pytest.raises(InputError, match="never overwritten"):
        init_project(project, None)
    (project / "recordings.csv").unlink()
    (project / "config.yaml").write_text("mine")
    init_project(project, None)
    assert (project / "config.yaml").read_text() == "mine"


def test_inspect_says_what_the_manifest_must_give(tmp_path):
    (tmp_path / "a.csv").write_text("Mic [Pa],Spare\n" + "1.5,0\n-1.5,0\n" * 50)
    text = describe(tmp_path / "a.csv")
    assert text.splitlines()[3].split()[:8] == ["Mic", "1", "Pa", "?", "100", "?", "1.5", "1.5"]
    assert all(advice in text for advice in ("`channel`", "`sample_rate`", "'Spare' is dead"))
    assert "Give" not in describe(tmp_path / "a.csv", "Mic", 1000)


def flat_folder(folder, *names):
    for name in names:
        (folder / "takes" / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / "takes" / name, np.arange(20).reshape(10, 2) % 7, delimiter=",")
    return folder / "project", folder / "takes"


def cells(project, *columns):
    return [tuple(row[column] for column in columns) for row in read_csv(project / "recordings.csv")]


def test_a_pattern_and_the_options_fill_every_cell(tmp_path):
    project, takes = flat_folder(tmp_path, "may/spark_retard_1200_a.csv", "ok_900_b.CSV", "may/today.csv")
    message = init_project(project, takes, "{label}_{rpm}_{Group}.csv", "2", 51200)
    assert cells(project, "label", "rpm", "group", "channel", "sample_rate") == [
        ("spark_retard", "1200", "a", "2", "51200"),
        ("", "", "", "2", "51200"),
        ("ok", "900", "b", "2", "51200"),
    ]
    assert "do not fit the pattern: may/today.csv" in message and "Fill in" not in message


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{label}.wav", "No recording fits.*ok_1.csv"),
        ("{label}_{label}", "name of its own"),
        ("{path}", "other than path"),
        ("{label_{take}", "between braces"),
        ("{label:s}", "cannot use"),
    ],
)
def test_a_bad_pattern_writes_nothing(tmp_path, pattern, cause):
    project, takes = flat_folder(tmp_path, "ok_1.csv")
    with pytest.raises(InputError, match=cause):
        init_project(project, takes, pattern)
    assert not project.exists()


def test_init_finds_labels_and_speeds_in_a_flat_folder(tmp_path):
    names = [f"{label}_{rpm}rpm.csv" for label in ("ok", "spark_retard") for rpm in (1500, 900)]
    project, takes = flat_folder(tmp_path, *names, "today_1200rpm.csv")
    (takes / "list.csv").write_text("path,label\nok_900rpm.csv,ok\n")
    message = init_project(project, takes)
    labelled = [(label, rpm) for label in ("ok", "spark_retard") for rpm in ("1500", "900")]
    assert cells(project, "label", "rpm") == [*labelled, ("", "1200")]
    assert "Took each label" in message and "`rpm`: 900, 1200, 1500" in message


@pytest.mark.parametrize(
    ("name", "rpm"),
    [
        ("ok/take_1500 RPM.csv", "1500"),
        ("1500rpm/ok/take2.csv", "1500"),
        ("ok/take12_rpm1500.csv", "1500"),
        ("ok/2024-05-01-1500rpm.csv", "1500"),
        ("ok/1500.csv", None),
        ("ok/1,500rpm.csv", None),
        ("ok/800rpm_to_3000rpm.csv", None),
        ("ok/800to3000rpm.csv", None),
    ],
)
def test_only_an_evident_speed_is_written(tmp_path, name, rpm):
    project, takes = flat_folder(tmp_path, name)
    init_project(project, takes)
    (row,) = read_csv(project / "recordings.csv")
    assert (row["label"], row.get("rpm")) == ("ok", rpm)


def test_a_speed_as_spreadsheets_write_it(parse):
    cells = ["1500 RPM", "1\u00a0500", "1.5E+03", "idle", "800 900"]
    entries = parse("path,label,rpm\n" + "".join(f"{n}.wav,ok,{cell}\n" for n, cell in enumerate(cells)))
    assert [entry.rpm for entry in entries] == [1500, 1500, 1500, None, None]
