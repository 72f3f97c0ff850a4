"""Parses a document within the token limit, and finds the line and column of its errors."""

import re
from bisect import bisect
from functools import lru_cache

from graphql import DocumentNode, Lexer, Source, Token
from graphql.language.parser import Parser

from app.api.engine.complexity import too_large
from app.domain import limits


class DocumentSource(Source):
    """A source whose `body` is empty, so that graphql-core does not scan it for the line of each error.

    A scan takes over 0.1 seconds for a document of a million lines, and one request can have thousands of errors.
    """

    def __init__(self, text: str) -> None:
        super().__init__("")
        self.text = text

    def location(self, position: int) -> dict[str, int]:
        starts = _line_starts(self.text)
        line = bisect(starts, position)
        return {"line": line, "column": position - starts[line - 1] + 1}


@lru_cache(maxsize=1)
def _line_starts(text: str) -> list[int]:
    return [0, *(line_break.end() for line_break in re.finditer(r"\r\n?|\n", text))]


class _LimitedLexer(Lexer):
    """graphql-core's own limit raises the same error as bad syntax does."""

    _tokens = 0

    def read_next_token(self, start: int) -> Token:
        if self._tokens > limits.DOCUMENT_TOKENS:
            raise too_large(f"over {limits.DOCUMENT_TOKENS:,} tokens")
        self._tokens += 1
        return super().read_next_token(start)


def parse(text: str) -> DocumentNode:
    source = DocumentSource(text)
    source.body = text
    document = Parser(source, lexer=_LimitedLexer(source), allow_empty_selection_sets=False).parse_document()
    source.body = ""
    return document
