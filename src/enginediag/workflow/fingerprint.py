"""Fingerprints of code and of raw files, since Snakemake notices changes to neither."""

import ast
import hashlib
import zlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# Tables and settings reach a job as values, which are fingerprinted as such.
_VALUES_ONLY = ("settings.", "features.catalog", "models.catalog")


def _file(module: str) -> Path:
    return PACKAGE / f"{module.replace('.', '/')}.py"


@cache
def _imports(module: str) -> frozenset[str]:
    """The package's modules that this one imports, anywhere in it or through a table of sibling names."""
    nodes = list(ast.walk(ast.parse(_file(module).read_bytes())))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    names = {f"{node.module}{tail}" for node in imports for tail in ("", *(f".{a.name}" for a in node.names))}
    if "importlib.import_module" in names:
        words = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
        package = f"enginediag.{module}".rpartition(".")[0]
        names |= {f"{package}.{word}" for word in words if word.isidentifier()}
    ours = {name.removeprefix("enginediag.") for name in names if name.startswith("enginediag.")}
    return frozenset(name for name in ours if _file(name).is_file() and not name.startswith(_VALUES_ONLY))


@cache
def code_fingerprint(*functions: str) -> str:
    """Of the modules that hold the functions (`module:name`) and of all that they import."""
    modules: set[str] = set()
    found = {function.split(":")[0] for function in functions}
    while found:
        modules |= found
        found = {name for module in found for name in _imports(module)} - modules
    return hashlib.sha256(b"".join(_file(module).read_bytes() for module in sorted(modules))).hexdigest()


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """Size, mtime and a checksum of the middle, which tells equal-length takes unpacked together apart."""
    try:
        with path.open("rb") as file:
            status = path.stat()
            file.seek(status.st_size // 2)
            return status.st_size, status.st_mtime_ns, zlib.crc32(file.read(4096))
    except OSError:
        return None
