"""Excel and OpenDocument workbooks. Each sheet goes through the text reader."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from python_calamine import CalamineWorkbook, SheetTypeEnum

from enginediag.errors import InputError
from enginediag.io.channel import Channel
from enginediag.io.formats import text
from enginediag.io.formats.text.cells import NoTableError


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with path.open("rb") as file:
        # Many recorders write tab-separated text under the suffix .xls.
        if path.suffix.lower() == ".xls" and file.read(2) not in (b"\xd0\xcf", b"PK"):
            return text.channels(path, encoding)
    sheets: dict[str, list[Channel]] = {}
    with CalamineWorkbook.from_path(path) as workbook:
        for sheet in workbook.sheets_metadata:
            if sheet.typ != SheetTypeEnum.WorkSheet:
                continue
            # The empty margin stays, so that row and column numbers are those that the user sees.
            rows = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            try:
                sheets[sheet.name] = text.channels_of_text(
                    "".join("\t".join(map(_text, row)) + "\n" for row in rows)
                )
            except NoTableError:
                continue
            except InputError as error:
                sheets[sheet.name] = [
                    Channel("unreadable", partial(_refuse, f"Sheet '{sheet.name}': {error}"))
                ]
    return [_in_sheet(c, sheet, len(sheets) > 1) for sheet, found in sheets.items() for c in found]


def _in_sheet(channel: Channel, sheet: str, is_one_of_several: bool) -> Channel:
    names = [name for name in (channel.name, channel.title, *channel.aliases) if name]
    return replace(
        channel,
        name=f"{sheet}/{channel.name}" if is_one_of_several else channel.name,
        aliases=(*names, *(f"{sheet}/{name}" for name in (*names, channel.number))),
    )


def _refuse(message: str) -> NoReturn:
    """A faulty sheet stays a choice, so that another one is never taken in its place."""
    raise InputError(message)


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return " ".join(cell.replace('"', "'").split())
    return str(cell).removesuffix(".0")
