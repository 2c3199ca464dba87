"""Compiled code is reused until anything that went into it changes."""

import os
import shutil
import subprocess
import sys

import pytest

from enginediag import jit

FILES = {
    "__init__.py": "",
    "unrelated.py": "",
    "constants.py": "STEP = 1\n",
    "inner/__init__.py": "from toy.constants import STEP\n",
    "inner/helpers.py": (
        "from toy.jit import kernel\nfrom . import (\n    STEP,\n)\n"
        "@kernel()\ndef step(x):\n    return x + STEP\n"
    ),
    "main.py": (
        "from toy.jit import kernel\nfrom .inner import helpers\n"
        "@kernel()\ndef run(x):\n    return 10 * helpers.step(x)\n"
    ),
}
RUN = "from toy.main import run; print(run(1), 'cached' if run.stats.cache_hits else 'compiled')"


@pytest.fixture
def toy(tmp_path):
    package = tmp_path / "toy"
    (package / "inner").mkdir(parents=True)
    for name, text in FILES.items():
        (package / name).write_text(text)
    shutil.copy(jit.__file__, package)
    return package


def run(toy, first="pass", **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", f"{first}; {RUN}"]
    return subprocess.check_output(command, cwd=toy.parent, env=environment | variables, text=True).strip()


def edit(file, old, new):
    """In place, with the file's times kept."""
    before = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_only_a_change_that_reaches_a_kernel_recompiles_it(toy):
    assert run(toy) == "20 compiled"
    (toy / "unrelated.py").write_text("X = 1")
    assert run(toy) == "20 cached"
    edit(toy / "inner/helpers.py", "x + STEP", "x - STEP")
    assert run(toy) == "0 compiled"
    edit(toy / "constants.py", "1", "4")
    assert run(toy) == "-30 compiled"
    edit(toy / "jit.py", '"nogil": True', '"nogil": False')
    assert run(toy) == "-30 compiled"
    assert run(toy, "import numba; numba.__version__ += '.1'") == "-30 compiled"


def test_a_process_that_holds_old_code_does_not_cache_it_as_new(toy):
    late_edit = (
        "import toy.inner.helpers, pathlib, time; time.sleep(0.05); "
        "pathlib.Path('toy/constants.py').write_text('STEP = 2')"
    )
    assert run(toy, late_edit) == "20 compiled"
    assert run(toy) == "30 compiled"


def test_kernels_run_where_no_cache_can_be_written(toy):
    for blocked in ("__pycache__", "inner/__pycache__"):
        (toy / blocked).touch()  # a file in the folder's place stops even root
    home = str(toy / "__pycache__")
    assert run(toy, HOME=home, XDG_CACHE_HOME=home) == "20 compiled"
    assert not list(toy.parent.rglob("*.nbi"))
