"""One reader a file format. Each has `channels(path, encoding) -> list[Channel]`."""

import re
from pathlib import Path

_SUFFIXES = {
    "audio": ".wav .wave .bwf .flac .w64 .rf64 .aif .aiff .aifc .caf .mp3 .ogg .oga .opus",
    "media": ".m4a .aac .mp4 .mov .m4v .3gp .mkv .webm .avi",
    "text": ".txt .csv .tsv .tab .dat .asc .lvm .prn",
    "archive": ".gz .zip",
    "workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "uff": ".uff .unv .uff58 .ufb",
    "tdms": ".tdms",
    "mdf": ".mf4 .mdf",
    "dewesoft": ".dxd .d7d",
    "mat": ".mat",
    "hdf5": ".h5 .hdf5",
    "npy": ".npy",
    "npz": ".npz",
    "parquet": ".parquet",
}
READERS = {suffix: reader for reader, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

# How each format starts. The first match wins, whatever the suffix says.
_SIGNATURES = {
    "audio": rb"(RIF[FX]|RF64|BW64)....WAVE|riff\x2e\x91|FORM....AIF|caff\0|fLaC[\0\x80]|OggS\0"
    rb"|ID3[\2-\4]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "media": rb"\0...(ftyp|moov|mdat|wide)|\x1a\x45\xdf\xa3|RIFF....AVI |\xff[\xf1\xf9]|#!AMR",
    "workbook": rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(\[Content_Types]|_rels/|docProps/|xl/|mimetype)",
    "npz": rb"PK\x03\x04.{26}[ -~]*\.npy",
    "archive": rb"\x1f\x8b\x08|PK\x03\x04",
    "uff": rb"\s* -1 *\r?\n +(58b|\d+ *\r?\n[^\n]*[A-Za-z]{2})",
    "tdms": rb"TDSm.\0",
    "mdf": rb"(MDF     |UnFinMF )\d\.",
    "dewesoft": rb"MULTI_STREAM_FILE",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "hdf5": rb"\x89HDF\r\n",
    "npy": rb"\x93NUMPY",
    "parquet": rb"PAR1\x15",
}


def signed_reader(head: bytes) -> str | None:
    """The reader of the format whose signature starts `head`."""
    return next((reader for reader, start in _SIGNATURES.items() if re.match(start, head, re.S)), None)


def reader_of(path: Path) -> str | None:
    """The reader that a file's content asks for, or else its suffix."""
    with path.open("rb") as file:
        head = file.read(512)
    named = READERS.get(path.suffix.lower())
    signed = signed_reader(head)
    if signed == "archive" and named in ("workbook", "npz"):
        return named  # these are zip files, with their members in any order
    # Recorders write tables under the suffix .xls, and so does MATLAB's `save -ascii` under .mat.
    is_text = path.suffix.lower() == ".xls" or (b"\n" in head and b"\0" not in head and named != "uff")
    return signed or ("text" if is_text and named else named)
