"""Turns the cells of a time column into numbers that sort from oldest to newest."""

import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from unicodedata import normalize

from ftcc_core.errors import DataError

_TIME = r"\D*\d\d?(?:(?:[:.h+]| [+-])\d+)*+(?!\d)"
# Dates in digits that do not start with a whole year. A weekday or a time may come first.
_SEPARATED = re.compile(rf"(?:{_TIME})??\D*(?P<date>(\d\d?)([./ -]) ?(\d\d?)\3 ?(\d{{4}}|\d\d))(?![\d:])")
_PACKED = re.compile(r"(?P<date>(\d\d?)()(\d\d)((?:19|20)\d\d)(?:\.0)?)(?![\d.])")  # pandas may add the .0.
_PACKED_SHORT = re.compile(r"(?P<date>(\d\d?)()(\d\d)(\d\d))(?![\d.])")
# Where the year, the month and the day stand in such a date.
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = (2, 1, 0), (2, 0, 1), (0, 1, 2)
# What dateutil cannot read, or misreads: it takes GMT+1 for an hour behind.
_RESPELLINGS = [
    (re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]"), r"\1-\2-\3 "),
    (re.compile(r"(\d) ?[时時시] ?(\d\d?) ?[分분]"), r"\1:\2"),
    (re.compile(r"(?<=[ T])(\d\d?)\.(\d\d)\.(\d\d)(?!\d)"), r"\1:\2:\3"),
    (re.compile(r"(?<=/\d{4}):"), " "),
    (re.compile(r"(?:GMT|UTC)([+-][\d:]+)(?: \([^()]*\))?"), r"\1"),
]

type Order = tuple[int, int, int]


def sortable_times(cells: Sequence[str | None], rows: Sequence[int], day_first: bool | None) -> list[float]:
    """Numbers stay as they are, and dates become seconds. An empty cell counts as the oldest."""
    first_rows = dict(zip(reversed(cells), reversed(rows), strict=True))
    filled = {cell: first_rows[cell] for cell in dict.fromkeys(cells) if cell}
    if not filled:
        raise DataError("The time column is empty. Name another with --time.")
    orders = [DAY_FIRST, MONTH_FIRST, YEAR_FIRST] if day_first is None else [DAY_FIRST if day_first else MONTH_FIRST]
    if packed := _packed_dates(filled, orders):
        times = _as_dates(filled, packed, orders)
    else:
        times = _as_numbers(filled) or _as_dates(filled, _separated_dates(filled), orders)
    oldest = min(times.values())
    return [times[cell] if cell else oldest for cell in cells]


def _as_numbers(cells: dict[str, int]) -> dict[str, float] | None:
    with suppress(ValueError):
        numbers = {cell: float(cell) for cell in cells}
        if all(map(math.isfinite, numbers.values())):
            return numbers
    return None


def _separated_dates(cells: dict[str, int]) -> dict[str, re.Match[str]]:
    return {cell: found for cell in cells if (found := _SEPARATED.match(normalize("NFKC", cell)))}


def _packed_dates(cells: dict[str, int], orders: list[Order]) -> dict[str, re.Match[str]]:
    """Empty unless all cells are such as 14042023. Six digits are more often a number, unless their order is given."""
    dates = {}
    for cell in cells:
        found = _PACKED.match(cell) or (_PACKED_SHORT.match(cell) if len(orders) == 1 else None)
        if not (found and any(_date(found, order) for order in (DAY_FIRST, MONTH_FIRST))):
            return {}
        dates[cell] = found
    return dates


def _date(found: re.Match[str], order: Order) -> date | None:
    parts = found.group(2, 4, 5)
    year, month, day = (int(parts[place]) for place in order)
    with suppress(ValueError):
        if len(parts[order[0]]) > 1:
            return date(year if year > 99 else 1969 + (year - 69) % 100, month, day)
    return None


def _as_dates(cells: dict[str, int], doubtful: dict[str, re.Match[str]], orders: list[Order]) -> dict[str, float]:
    """All orders that fit the `doubtful` dates must sort the cells alike."""
    for cell, found in doubtful.items():
        fitting = [order for order in orders if _date(found, order)]
        if not (fitting or _date(found, DAY_FIRST) or _date(found, MONTH_FIRST)):
            raise _no_date(cell, cells[cell])
        if not fitting:
            first = {DAY_FIRST: "day", MONTH_FIRST: "month", YEAR_FIRST: "year"}[orders[0]]
            raise DataError(
                f"Row {cells[cell]:,}: the date {cell!r} does not have its {first} first, as the column's dates do. "
                "Write all dates one way, such as 2024-02-01."
            )
        orders = fitting

    def seconds(cell: str, order: Order) -> float:
        text = cell
        if found := doubtful.get(cell):
            text = f"{found.string[: found.start('date')]}{_date(found, order)}{found.string[found.end('date') :]}"
        try:
            return _seconds(text)
        except ValueError, OverflowError:
            raise _no_date(cell, cells[cell]) from None

    times, *others = ({cell: seconds(cell, order) for cell in cells} for order in (orders if doubtful else orders[:1]))
    for other in others:
        if sorted(cells, key=times.__getitem__) != sorted(cells, key=other.__getitem__):
            cell = next(cell for cell in cells if times[cell] != other[cell])
            raise DataError(
                f"Row {cells[cell]:,}: the date {cell!r} is ambiguous. Pass --day-first or --month-first"
                f"{'; if the year is first, write it in full' * (YEAR_FIRST in orders)}."
            )
    return times


def _seconds(text: str) -> float:
    """A time with no zone is taken as UTC, so that the machine's zone cannot change a model."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _spelled_date(normalize("NFKC", text))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _spelled_date(text: str) -> datetime:
    from dateutil import parser

    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    with warnings.catch_warnings(action="ignore"):
        moment = parser.parse(text, default=datetime(4, 1, 1), tzinfos=lambda _, offset: offset)
    if moment.year == 4:
        raise ValueError("the year is the default's")
    return moment


def _no_date(cell: str, row: int) -> DataError:
    return DataError(
        f"Row {row:,}: {cell!r} is not a date that ftcc can read. Write it with its year, as 2024-02-01 or "
        "2024-02-01 13:30+01:00, or give numbers."
    )
