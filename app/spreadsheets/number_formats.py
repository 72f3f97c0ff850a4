"""What a cell's number format says about its number: that it is a date, or a code with leading zeros."""

import operator
import re
from typing import NamedTuple

from openpyxl.styles.numbers import is_date_format, is_timedelta_format

_CODE_CHARACTERS = 255  # Excel's own limit; openpyxl's patterns take quadratic time
# Quoted text, an escaped character, padding, something in brackets, or one character.
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|.')
_CONDITION = re.compile(r"\[([<>=]+)(\d+)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIGIT_PLACES = ("0", "#", "?")
# Decimals, thousands, percentages, exponents and fractions: formats for amounts, not for codes.
_OF_AMOUNTS = frozenset(".,%Ee/")


class NumberFormat(NamedTuple):
    is_date: bool = False
    is_duration: bool = False
    # The tokens of each section, if one of them pads with zeros.
    sections: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def parse(cls, code: str) -> "NumberFormat":
        code = code[:_CODE_CHARACTERS]
        sections: list[list[str]] = [[]]
        for token in _TOKEN.findall(code):
            if token == ";":
                sections.append([])
            else:
                sections[-1].append(token)
        padding = tuple(map(tuple, sections)) if any(map(_pads_with_zeros, sections)) else ()
        return cls(is_date_format(code), is_timedelta_format(code), padding)

    def show(self, digits: str) -> str:
        """A whole number as the sheet shows it if the format pads it with zeros, and otherwise just its digits."""
        tokens = next((list(section) for section in self.sections if _applies(section, int(digits))), [])
        return _fill(tokens, digits) if _pads_with_zeros(tokens) else digits


def _pads_with_zeros(tokens: list[str]) -> bool:
    return tokens.count("0") > 1 and _OF_AMOUNTS.isdisjoint(tokens)


def _applies(section: tuple[str, ...], number: int) -> bool:
    conditions = filter(None, map(_CONDITION.fullmatch, section))
    return all(_COMPARISONS.get(found[1], operator.ne)(number, int(found[2])) for found in conditions)


def _fill(tokens: list[str], digits: str) -> str:
    """Put the digits in their places from the right. The first place takes all that are left."""
    places = sum(token in _DIGIT_PLACES for token in tokens)
    shown = []
    for token in reversed(tokens):
        if token in _DIGIT_PLACES:
            places -= 1
            cut = -1 if places else 0
            shown.append(digits[cut:] or ("0" if token == "0" else ""))
            digits = digits[:cut]
        elif token[0] not in "[_*":
            shown.append(token.removeprefix("\\").strip('"'))
    return "".join(reversed(shown)).strip()
