from collections.abc import Iterable
from typing import Any


def print_table(headings: tuple[str, ...], rows: Iterable[Iterable[Any]]) -> None:
    """Plain columns, one line a row, so that ids can be copied and grepped."""
    lines = [headings, *(tuple("-" if cell is None else str(cell) for cell in row) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
