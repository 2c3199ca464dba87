"""Imports point one way, and each stage's digest covers all the code that it can run."""

import ast
import sys
from importlib import metadata
from pathlib import Path

import pytest
from projects import ROOT, clone

from enginediag.workflow import stages
from enginediag.workflow.shards import Shards, deal

PACKAGE = ROOT / "src/enginediag"
LAYERS = [
    "errors arrays wording",
    "checks grouping jit vectors settings",
    *(
        "io",
        "signals simulate",
        "decompose",
        "features",
        "models analyze",
        "pipeline",
        "diagnose",
        "evaluate",
    ),
    *("config model", "report training", "workflow monitor", "cli __init__"),
]
LAYER_OF = {name: place for place, names in enumerate(LAYERS) for name in names.split()}


def imported(file):
    """The package's files that this one imports, anywhere in it."""
    nodes = [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom)]
    assert not any(node.level for node in nodes), f"{file} has a relative import"
    names = {f"{node.module}.{alias.name}" for node in nodes for alias in node.names} | {
        n.module for n in nodes
    }
    paths = (Path(*name.split(".")[1:]) for name in names if name.startswith("enginediag."))
    files = (own for path in paths for own in (Path(f"{path}.py"), path / "__init__.py"))
    return {own for own in files if (PACKAGE / own).is_file()}


IMPORTS = {file.relative_to(PACKAGE): imported(file) for file in PACKAGE.rglob("*.py")}


def reached(files):
    found = set()
    while new := files - found:
        found |= new
        files = {other for file in new for other in IMPORTS[file]}
    return found


@pytest.mark.parametrize("file", sorted(IMPORTS), ids=str)
def test_no_import_points_upward_or_round_in_a_circle(file):
    def layer(path):
        return LAYER_OF[path.parts[0].removesuffix(".py")]

    assert [other for other in IMPORTS[file] if layer(other) > layer(file)] == []
    assert file.name == "__init__.py" or file not in reached(IMPORTS[file])


@pytest.mark.parametrize("script", sorted(ROOT.glob("scripts/*/*.py")), ids=lambda path: path.stem)
def test_a_script_runs_no_code_of_a_later_stage(script):
    if (stage := script.parent.name) in stages.STAGES:
        allowed = stages.STAGES[: stages.STAGES.index(stage) + 1]
        used = [file for file in reached(imported(script)) if file.parts[0] != "settings"]
        assert [file for file in used if stages.stage_of(file) not in allowed] == []
    assert stages.stage_of(script.relative_to(ROOT)) == (stage if stage in stages.STAGES else stages.NO_STAGE)


@pytest.mark.parametrize(
    ("file", "first_stage"),
    [
        ("src/enginediag/io/read.py", "recordings"),
        ("src/enginediag/a_new_helper.py", "recordings"),
        ("src/enginediag/features/catalog.py", "features"),
        ("src/enginediag/models/cnn/layout.py", "training"),
        ("scripts/training/fit.py", "training"),
        ("rules/report.smk", "report"),
        ("src/enginediag/report/page.html.j2", "report"),
    ],
)
def test_an_edit_changes_its_stage_and_those_after(file, first_stage, tmp_path, monkeypatch):
    root = clone(tmp_path)
    monkeypatch.setattr(stages, "PACKAGE", root / "src/enginediag")
    before = stages.code_digests(root)
    with (root / file).open("a") as edited:
        edited.write("\n")
    changed = [stage for stage, own in stages.code_digests(root).items() if own != before[stage]]
    assert changed == list(stages.STAGES[stages.STAGES.index(first_stage) :])


@pytest.mark.parametrize(
    ("package", "count"), [("soundfile", 5), ("numpy", 5), ("keras", 3), ("matplotlib", 1)]
)
def test_an_upgraded_dependency_changes_the_stages_that_use_it(package, count, tmp_path, monkeypatch):
    before = stages.code_digests(ROOT)
    (tmp_path / f"{package}-99.dist-info").mkdir()
    (tmp_path / f"{package}-99.dist-info/METADATA").write_text(f"Name: {package}\nVersion: 99\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    assert metadata.version(package) == "99"
    assert sum(own != before[stage] for stage, own in stages.code_digests(ROOT).items()) == count


@pytest.mark.parametrize(
    ("count", "seconds", "cores", "shards"),
    [(16, 0.2, 16, 16), (16, 0.2, 2, 2), (16, 60, 2, 16), (2000, 0.004, 2, 2), (4, 0.004, 16, 1)],
)
def test_costly_work_fills_the_cores_and_cheap_work_shares_a_job(count, seconds, cores, shards):
    dealt = deal({(str(key),): seconds for key in range(count)}, cores)
    assert len(dealt) == shards and {len(keys) for keys in dealt} == {count // shards}


def test_a_finished_shard_keeps_its_recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = dict(Shards(2).place("stage", {("a",): 1, ("b",): 1, ("c",): 1}))
    for key, shard in first.items():
        shard.mkdir(parents=True, exist_ok=True)
        (shard / f"{key}.npy").touch()
    (first["b"] / "b.npy").unlink()
    second = Shards(16).place("stage", {("a",): 1, ("b",): 1, ("c",): 1, ("d",): 1})
    assert [key for key in "abcd" if second[key] == first.get(key)] == ["a", "c"]
    assert Shards.keys(second["d"].name, "abcd") == ["d"] and not second["b"].exists()
