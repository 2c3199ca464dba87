"""Excel and OpenDocument workbooks. Each sheet goes through the text reader."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from enginediag.errors import InputError
from enginediag.io.channel import Channel, refuse
from enginediag.io.formats import text
from enginediag.io.formats.text.cells import NoTableError

# Scripts write formulas with no values, and calamine shows such a cell as empty.
_BARE_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"(?: s="\d+")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def channels(path: Path, encoding: str | None) -> list[Channel]:
    sheets: dict[str, list[Channel]] = {}
    for name, rows in _sheets(path):
        try:
            sheets[name] = text.channels_of_text("".join("\t".join(map(_text, row)) + "\n" for row in rows))
        except NoTableError:
            continue
        except InputError as error:
            # A faulty sheet stays a choice, so that another one is never taken in its place.
            sheets[name] = [Channel("unreadable", partial(refuse, f"Sheet '{name}': {error}"))]
    return [_in_sheet(c, sheet, len(sheets) > 1) for sheet, found in sheets.items() for c in found]


def _sheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
    except PasswordError as error:
        raise InputError("It is protected by a password. Save it without one.") from error
    with workbook:
        for number, sheet in enumerate(workbook.sheets_metadata, start=1):
            if sheet.typ == SheetTypeEnum.WorkSheet:
                cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                # The empty margin stays, so that row and column numbers are those that the user sees.
                rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
                _mark_bare_formulas(path, number, rows)
                yield sheet.name, rows


def _mark_bare_formulas(path: Path, sheet: int, rows: list[list[Any]]) -> None:
    if not rows or "" not in rows[-1] or not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        name = f"xl/worksheets/sheet{sheet}.xml"
        found = _BARE_FORMULA.findall(archive.read(name)) if name in archive.namelist() else []
    for letters, row in found:
        column = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))
        if int(row) <= len(rows) and rows[int(row) - 1][column - 1 : column] == [""]:
            rows[int(row) - 1][column - 1] = "#FORMULA_NEVER_CALCULATED!"


def _in_sheet(channel: Channel, sheet: str, is_one_of_several: bool) -> Channel:
    names = [name for name in (channel.name, channel.title, *channel.aliases) if name]
    return replace(
        channel,
        name=f"{sheet}/{channel.name}" if is_one_of_several else channel.name,
        aliases=(*names, *(f"{sheet}/{name}" for name in (*names, channel.number))),
    )


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return " ".join(cell.replace('"', "'").split())
    return cell.value if isinstance(cell, CellError) else str(cell).removesuffix(".0")
