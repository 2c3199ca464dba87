"""Which encoding a text file is in."""

from charset_normalizer import from_bytes

from enginediag.errors import InputError

# Among all encodings, a few accented letters in a sea of digits fit almost any. GB2312 is the part
# of GBK whose characters never end in an ASCII byte, so a wrong choice here cannot swallow one.
_LIKELY = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb2312", "latin_1"]


def detect_encoding(data: bytes) -> str:
    best = from_bytes(data, cp_isolation=_LIKELY, threshold=100.0, preemptive_behaviour=False).best()
    if best is None:
        raise InputError("It is not text in a known encoding. Save it as UTF-8.")
    return best.encoding
