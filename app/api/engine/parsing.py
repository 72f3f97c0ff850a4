"""Parses a document within the token limit."""

from graphql import DocumentNode, Lexer, Token
from graphql.language.parser import Parser

from app.api.engine.complexity import too_large
from app.api.engine.errors import Text
from app.domain import limits


class _LimitedLexer(Lexer):
    """graphql-core's own limit raises the same error as bad syntax does."""

    _tokens = 0

    def read_next_token(self, start: int) -> Token:
        if self._tokens > limits.DOCUMENT_TOKENS:
            raise too_large(f"over {limits.DOCUMENT_TOKENS:,} tokens")
        self._tokens += 1
        return super().read_next_token(start)


def parse(text: str) -> DocumentNode:
    source = Text(text)
    source.body = text
    document = Parser(source, lexer=_LimitedLexer(source), allow_empty_selection_sets=False).parse_document()
    source.body = ""
    return document
