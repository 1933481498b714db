"""Reads a CSV file as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rflow_values.errors import BadValue, shown
from rflow_values.numbers import UNITS

_DELIMITERS = ",;\t"
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\r?\n')
_UNIT = re.compile(rf"\s*({'|'.join(UNITS)})$", re.IGNORECASE)
_DATA = re.compile(rf"0x[0-9a-f]+|[-+]?[\d.,]*\d(e[-+]?\d+)?({_UNIT.pattern})?", re.IGNORECASE)
_SPLIT_AMOUNT = re.compile(r"(^|,)[-+]?[1-9]\d{0,2},\d{3}\b")
_WITH_COMMA = re.compile(r"[-+]?\d[\d.]*,[\d.,]*\d")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([\s'\u2019]\d{3})+([.,]\d+)?")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NO_TITLE = "Remove any title, and any words in place of a first amount"
_ROUNDED = re.compile(r"-?\d([.,]\d+)?E\+\d\d+")


@dataclass(frozen=True)
class _Row:
    number: int  # as the spreadsheet counts
    cells: list[str]  # without the empty ones at its end
    width: int  # with them

    @property
    def has_data(self) -> bool:
        return any(map(_DATA.fullmatch, self.cells))


def read_rows(text: str, *, has_amounts: bool = True, column: str | None = None) -> list[dict[str, str]]:
    """The rows below the header, each as a map of text. Without amounts, each cell stays as it is written.

    The row that names a known `column` is the header, whatever stands around it.
    """
    declared = _DECLARED_DELIMITER.match(text)
    text = text[declared.end() :] if declared else text
    tables = {each: _rows(text, each) for each in (declared[1] if declared else _DELIMITERS)}
    # Amounts may hold commas, so the delimiter is the one that splits a row of names.
    delimiter = max(tables, key=lambda each: _fit(tables[each]))
    rows = tables[delimiter]
    # A quote that is never closed takes every later row into one cell, and would take this one too.
    if _rows(f"{text}\nend", delimiter)[-1].cells != ["end"]:
        raise BadValue(f"row {rows[-1].number if rows else 1} opens a quote that is never closed")
    with_column = (row for row in rows if column in [cell.lower() for cell in row.cells])
    header = next(with_column, None) or _header(rows)
    names = header.cells
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise BadValue(f"row {header.number}: two columns are named {shown(twice)}")
    below = [row for row in rows if row.number > header.number]
    worded = {
        name
        for row in below
        for name, cell in zip(names, row.cells, strict=False)
        if cell and not (_DATA.fullmatch(cell) or _GROUPED.fullmatch(cell))
    }
    return [
        {
            name: _checked(cell, delimiter, place, is_worded=name in worded) if has_amounts else cell
            for name, cell, place in _named_cells(row, header, delimiter)
        }
        for row in below
    ]


def _rows(text: str, delimiter: str) -> list[_Row]:
    rows = []
    number = 0
    try:
        for number, cells in enumerate(
            csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), start=1
        ):
            trimmed = [cell.strip() for cell in cells]
            while trimmed and not trimmed[-1]:
                trimmed.pop()
            if trimmed:
                rows.append(_Row(number, trimmed, len(cells)))
    except csv.Error as error:
        raise BadValue(f"row {number + 1}: {error}") from None
    return rows


def _above_data(rows: Sequence[_Row]) -> list[_Row]:
    """The rows that could be the header: those without an amount or an address, above the first below them with one."""
    named: list[_Row] = []
    for row in rows:
        if not row.has_data:
            named.append(row)
        elif named:
            break
    return named


def _fit(rows: Sequence[_Row]) -> tuple[int, int, int]:
    """How many rows are as wide as the widest possible header, how many cells hold data, and that width.

    All are 0 for a single column.
    """
    width = max((len(row.cells) for row in _above_data(rows)), default=0)
    if width <= 1:
        return 0, 0, 0
    data = sum(bool(_DATA.fullmatch(cell)) for row in rows for cell in row.cells)
    return sum(len(row.cells) == width for row in rows), data, width


def _header(rows: Sequence[_Row]) -> _Row:
    named = _above_data(rows)
    width = max((len(row.cells) for row in named), default=0)
    widest = [row for row in named if len(row.cells) == width]
    if not widest:
        raise BadValue("it has no header. Add a row that names the columns")
    if stray := next(
        (row for row in rows if row.number < widest[0].number and len(row.cells) >= width), None
    ):
        raise BadValue(f"row {stray.number} looks like data, but no header stands above it")
    if len(named) == len(rows) and width > 1:  # all is text
        return widest[0]
    # A title that is as wide as the header is told from it only by an empty row.
    numbers = {row.number for row in rows}
    last_block = next((row for row in reversed(widest[1:]) if row.number - 1 not in numbers), widest[0])
    if widest.index(last_block) > 1:  # what stands above it may be a header and its first rows
        raise BadValue(f"row {widest[0].number} or row {last_block.number} could be the header. {_NO_TITLE}")
    if last_block is not widest[-1] and len(named) < len(rows):
        raise BadValue(f"row {last_block.number} or row {widest[-1].number} could be the header. {_NO_TITLE}")
    return last_block


def _named_cells(row: _Row, header: _Row, delimiter: str) -> Iterator[tuple[str, str, str]]:
    """Each cell of the row, between its column's name and its place."""
    names = header.cells
    cells = row.cells + [""] * (len(names) - len(row.cells))
    # The cell that a split amount pushes out may be an empty one.
    is_shifted = row.width > header.width and delimiter == "," and _SPLIT_AMOUNT.search(",".join(cells))
    if (
        len(cells) > len(names)
        or is_shifted
        or any(cell and not name for name, cell in zip(names, cells, strict=True))
    ):
        raise BadValue(
            f"row {row.number} has a cell that the header does not name. Is an amount written like 1,000?"
        )
    if "" in cells and _TOTAL.fullmatch(next(filter(None, cells))):
        raise BadValue(f"row {row.number} is a total, and would be taken for an item. Remove it")
    if row.cells == list(names):
        raise BadValue(f"row {row.number} repeats the header. Remove it")
    for name, cell in zip(names, cells, strict=True):
        place = f"row {row.number}, {name}"
        if _ROUNDED.fullmatch(cell):
            raise BadValue(
                f"{place}: {shown(cell)} has been rounded by the spreadsheet. Format the column as text"
            )
        if name:
            yield name, cell, place


def _checked(cell: str, delimiter: str, place: str, *, is_worded: bool) -> str:
    """The cell, with a decimal comma made a point. Raises for an amount that could be read in two ways.

    A column `is_worded` if it holds more than amounts and addresses.
    """
    has_decimal_commas = delimiter == ";"
    digits = _UNIT.sub("", cell)
    is_ambiguous = _MAYBE_THOUSANDS.fullmatch(digits) and ("," in cell or has_decimal_commas)
    if has_decimal_commas and not is_ambiguous and _DECIMAL_COMMA.fullmatch(digits):
        return cell if is_worded else cell.replace(",", ".")
    if is_ambiguous or _WITH_COMMA.fullmatch(digits) or (_GROUPED.fullmatch(digits) and not is_worded):
        raise BadValue(
            f"{place}: {shown(cell)} is ambiguous. Write it with no separator for thousands, as 1000 or 1.0"
        )
    return cell
