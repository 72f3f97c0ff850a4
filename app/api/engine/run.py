"""Executes the fields of a plan: resolves them, completes their values and places their errors."""

import asyncio
from collections.abc import Callable
from typing import Any

import msgspec
from graphql import FieldNode, GraphQLError, located_error

from app.api.engine.errors import without_traceback
from app.api.engine.fairness import Pacer
from app.api.engine.variables import Values

Path = tuple[str | int, ...]
# For each step of a path, whether the value there may be null.
Nullable = tuple[bool, ...]
Complete = Callable[[Any, "Run", Path], Any]


class Field(msgspec.Struct, frozen=True, kw_only=True):
    key: str
    nodes: list[FieldNode]
    nullable: Nullable
    # `read` needs only the source, and `serialize` only the value. Each spares the slower one after it.
    read: Callable[[Any], Any] | None = None
    resolve: Any = None
    serialize: Callable[[Any], Any] | None = None
    complete: Complete


class Run(msgspec.Struct):
    """One execution of a plan. Resolvers get it as their `info`, of which they use only the context."""

    context: Any
    arguments: list[Values]
    errors: list[GraphQLError] = []
    # Nested async fields, with their sources. They are resolved once the result around them is complete.
    deferred: list[tuple[Field, Any, Path]] = []


async def execute(roots: list[Field], run: Run, serial: bool, source: Any = None) -> Values | None:
    data: Values = {}
    pacer = Pacer() if len(roots) > 1 else None
    try:
        if serial or not pacer:
            for field in roots:
                await _execute_field(field, source, (field.key,), data, run, pacer)
            return data
        data = dict.fromkeys(field.key for field in roots)
        tasks = [asyncio.create_task(_execute_field(field, source, (field.key,), data, run, pacer)) for field in roots]
        try:
            await asyncio.gather(*tasks)
            return data
        finally:
            for task in tasks:
                task.cancel()
    except GraphQLError as error:
        run.errors.append(error)
        return None


async def _execute_field(field: Field, source: Any, path: Path, data: Values, run: Run, pacer: Pacer | None) -> None:
    """Resolve an async field into its place in the data, and then the async fields below it, one by one."""
    try:
        value = await (pacer.call(field.resolve, source, run) if pacer else field.resolve(source, run))
        if value is not None:
            value = field.complete(value, run, path)
        elif not field.nullable[-1]:
            raise _unexpected_null()
    except Exception as error:
        if not any(field.nullable):
            raise _located(error, field.nodes, path) from None
        run.errors.append(_located(error, field.nodes, path))
        # The nearest place above that may be null takes the error.
        path, value = path[: len(path) - field.nullable[::-1].index(True)], None
    _parent(data, path)[path[-1]] = value
    if run.deferred:
        deferred, run.deferred = run.deferred, []
        pacer = pacer or (Pacer() if len(deferred) > 1 else None)
        for nested, parent, nested_path in deferred:
            if _parent(data, nested_path) is not None:
                await _execute_field(nested, parent, nested_path, data, run, pacer)


def _parent(data: Any, path: Path) -> Any:
    """The object or list that holds a path's value, or None if an error has made it null."""
    for step in path[:-1]:
        data = data and data[step]
    return data


def complete_object(fields: list[Field], source: Any, run: Run, path: Path) -> Values:
    completed: Values = {}
    for field in fields:
        try:
            value = field.read(source) if field.read else field.resolve(source, run)
            if value is None:
                if not field.nullable[-1]:
                    raise _unexpected_null()
            elif field.serialize:
                value = field.serialize(value)
            else:
                value = field.complete(value, run, (*path, field.key))
        except Exception as error:
            if not field.nullable[-1]:
                raise _located(error, field.nodes, (*path, field.key)) from None
            run.errors.append(_located(error, field.nodes, (*path, field.key)))
            value = None
        completed[field.key] = value
    return completed


def complete_nullable_item(complete: Complete, nodes: list[FieldNode], item: Any, run: Run, path: Path) -> Any:
    try:
        return None if item is None else complete(item, run, path)
    except Exception as error:
        run.errors.append(_located(error, nodes, path))
        return None


def _located(error: Exception, nodes: list[FieldNode], path: Path) -> GraphQLError:
    return located_error(without_traceback(error), nodes, path)


def _unexpected_null() -> TypeError:
    return TypeError("A field that cannot be null resolved to null.")
