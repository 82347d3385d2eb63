"""Turns the cells of a time column into numbers that sort from oldest to newest."""

import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from unicodedata import normalize

from ftcc_core.errors import DataError

_DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d\d?)([./-]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?!\d)")
_EAST_ASIAN_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")


def sortable_times(cells: Sequence[str | None], rows: Sequence[int], day_first: bool | None) -> list[float]:
    """Numbers stay as they are, and dates become seconds. An empty cell counts as the oldest."""
    first_rows = dict(zip(reversed(cells), reversed(rows), strict=True))
    filled = {cell: first_rows[cell] for cell in dict.fromkeys(cells) if cell}
    if not filled:
        raise DataError("The time column is empty. Name another with --time.")
    times = _as_numbers(filled) or _as_dates(filled, day_first)
    oldest = min(times.values())
    return [times[cell] if cell else oldest for cell in cells]


def _as_numbers(cells: dict[str, int]) -> dict[str, float] | None:
    with suppress(ValueError):
        numbers = {cell: float(cell) for cell in cells}
        if all(map(math.isfinite, numbers.values())):
            return numbers
    return None


def _as_dates(cells: dict[str, int], day_first: bool | None) -> dict[str, float]:
    def parsed(day_first: bool) -> dict[str, float]:
        return {cell: _seconds(cell, row, day_first) for cell, row in cells.items()}

    pairs = {cell: (int(found[1]), int(found[3])) for cell in cells if (found := _DAY_AND_MONTH.search(cell))}
    day_leads = next((cell for cell, (first, _) in pairs.items() if first > 12), None)
    month_leads = next((cell for cell, (_, second) in pairs.items() if second > 12), None)
    if misfit := (month_leads if day_first or (day_first is None and day_leads) else day_first is False and day_leads):
        wanted = "day" if misfit == month_leads else "month"
        raise DataError(
            f"Row {cells[misfit]:,}: the date {misfit!r} does not have its {wanted} first, as the column's dates do. "
            "Write all dates one way, such as 2024-02-01."
        )
    if day_first is not None or day_leads or month_leads or not pairs:
        return parsed(bool(day_first or day_leads))
    one_way, other_way = parsed(True), parsed(False)
    if sorted(cells, key=one_way.__getitem__) != sorted(cells, key=other_way.__getitem__):
        cell = next(cell for cell, (first, second) in pairs.items() if first != second)
        raise DataError(f"Row {cells[cell]:,}: the date {cell!r} is ambiguous. Pass --day-first or --month-first.")
    return one_way


def _seconds(cell: str, row: int, day_first: bool) -> float:
    """A time with no zone is taken as UTC, so that the machine's zone cannot change a model."""
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        moment = _spelled_date(cell, row, day_first)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _spelled_date(cell: str, row: int, day_first: bool) -> datetime:
    from dateutil import parser

    text = _EAST_ASIAN_DATE.sub(r"\1-\2-\3 ", normalize("NFKC", cell))
    day_first = day_first and bool(_DAY_AND_MONTH.search(text))  # Or 2024/02/01 would be read as the 2nd of January.
    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        # A year that the cell lacks would be taken from the default.
        moment = parser.parse(text, default=datetime(4, 1, 1), dayfirst=day_first, tzinfos=lambda _, offset: offset)
        if moment.year != 4:
            return moment
    raise DataError(f"Row {row:,}: {cell!r} is not a date with a year. Write it as 2024-02-01, or give numbers.")
