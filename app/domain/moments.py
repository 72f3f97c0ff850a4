"""Dates, times and moments as text: one ISO 8601 grammar for arguments, declared types and spreadsheet cells.

Each parser gives None for text that it cannot read.
"""

import re
from collections.abc import Callable
from datetime import date, datetime, time, tzinfo
from typing import TypeVar

Parsed = TypeVar("Parsed")

# Python's parsers know the calendar, but pass over stray text and would read "2024" as 20:24.
_DATE = r"\d{4}(-\d\d-\d\d|\d{4}|-W\d\d-\d|W\d{3})"
_TIME = r"\d\d(:\d\d(:\d\d([.,]\d+)?)?|\d\d(\d\d([.,]\d+)?)?)?(Z|[+-]\d\d(:?[0-5]\d)?)?"


def parse_date(text: str) -> date | None:
    return _parse(text, _DATE, date.fromisoformat)


def parse_time(text: str) -> time | None:
    return _parse(text, f"(T|(?=..:)){_TIME}", time.fromisoformat)


def parse_moment(text: str, zone: tzinfo | None = None) -> datetime | None:
    """A date and a time, with `T` or a space between them. Seconds and the offset are optional.

    Text without an offset is taken to be in `zone`. If there is no `zone` either, the result is naive.
    """
    moment = _parse(text, f"{_DATE}[T ]{_TIME}", datetime.fromisoformat)
    return moment and moment.replace(tzinfo=moment.tzinfo or zone)


def _parse(text: str, pattern: str, parse: Callable[[str], Parsed]) -> Parsed | None:
    try:
        return parse(text.upper()) if re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE) else None
    except ValueError:
        return None
