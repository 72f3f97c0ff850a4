"""SQL that is built once with SQLAlchemy and then run straight on the driver."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ClauseElement, Dialect, Integer, bindparam, literal_column
from sqlalchemy.sql.compiler import SQLCompiler

# Recent SQLite compiles a statement anew on every run if its limit is a bare parameter.
LIMIT = bindparam("limit", type_=Integer) + literal_column("0")


@dataclass(frozen=True, eq=False)
class Statement:
    clause: ClauseElement
    # It may visit any number of rows, so it must stay off the event loop.
    scans: bool = False

    def render(self, dialect: Dialect, parameters: Mapping[str, Any]) -> tuple[str, list[Any]]:
        sql, names, constants = _compile(self, dialect)
        return sql, [constants[name] if name in constants else parameters[name] for name in names]


@cache
def _compile(statement: Statement, dialect: Dialect) -> tuple[str, list[str], dict[str, Any]]:
    compiled = statement.clause.compile(dialect=dialect)
    assert isinstance(compiled, SQLCompiler)
    constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
    return str(compiled), compiled.positiontup or [], constants


def quoted(columns: Iterable[str]) -> str:
    """A list of columns, for the few statements that SQLAlchemy cannot build."""
    return ", ".join(f'"{name}"' for name in columns)
