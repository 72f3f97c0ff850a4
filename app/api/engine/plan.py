"""Runs an operation from a plan made once, several times faster than graphql-core interprets it.

It knows no operation by name, and calls the same resolvers and scalars. Whatever is unusual, in the
document or in a request's variables, goes to graphql-core before any resolver has run.
"""

import asyncio
from collections.abc import Callable, Iterable
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec
from graphql import (
    GraphQLEnumType,
    GraphQLError,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    get_nullable_type,
    located_error,
)
from graphql import language as ast

from app.api.engine.arguments import Inputs, Unsupported, Values
from app.api.engine.complexity import Fragments
from app.api.engine.errors import lightened
from app.api.engine.fairness import Pacer
from app.api.schema.root import SCHEMA, definition_of

Path = tuple[str | int, ...]


class Run(msgspec.Struct):
    """One execution of a plan. Resolvers get it as their `info`, of which they use only the context."""

    context: Any
    arguments: list[Values]
    errors: list[GraphQLError] = []


class Field(msgspec.Struct, frozen=True):
    key: str
    nodes: list[ast.FieldNode]
    required: bool
    # An attribute is read from the source alone; a resolver also gets the run.
    read: Callable[[Any], Any] | None
    resolve: Callable[[Any, Run], Any]
    serialize: Callable[[Any], Any] | None
    complete: Callable[[Any, Run, Path], Any]

    def failed(self, error: Exception, run: Run, path: Path) -> None:
        located = located_error(lightened(error), self.nodes, (*path, self.key))
        if self.required:
            raise located
        run.errors.append(located)


def _complete_object(fields: list[Field], source: Any, run: Run, path: Path) -> Values:
    completed: Values = {}
    for field in fields:
        try:
            value = field.read(source) if field.read else field.resolve(source, run)
            if value is None:
                if field.required:
                    raise TypeError("A field that cannot be null is.")
            elif field.serialize:
                value = field.serialize(value)
            else:
                value = field.complete(value, run, (*path, field.key))
        except Exception as error:
            field.failed(error, run, path)
            value = None
        completed[field.key] = value
    return completed


class Plan:
    def __init__(self, operation: ast.OperationDefinitionNode, fragments: Fragments) -> None:
        self._fragments = fragments
        self._inputs = Inputs(operation.variable_definitions or ())
        root = SCHEMA.get_root_type(operation.operation)
        assert root
        self.roots = self._fields(root, [operation.selection_set], root=True)
        self._serial = operation.operation is ast.OperationType.MUTATION or len(self.roots) == 1

    def bind(self, variables: Values) -> list[Values] | None:
        """The arguments of every field, or None if these variables are unusual."""
        try:
            return self._inputs.bind(variables)
        except Exception:
            return None

    async def execute(self, run: Run) -> Values | None:
        data: Values = {}
        pacer = Pacer() if len(self.roots) > 1 else None
        try:
            if self._serial:
                for field in self.roots:
                    data[field.key] = await _execute_root(field, run, pacer)
                return data
            tasks = {field.key: asyncio.create_task(_execute_root(field, run, pacer)) for field in self.roots}
            try:
                return dict(zip(tasks, await asyncio.gather(*tasks.values()), strict=True))
            finally:
                for task in tasks.values():
                    task.cancel()
        except GraphQLError as error:
            run.errors.append(error)
            return None

    def complete_event(self, event: Any, run: Run) -> Values | None:
        [field] = self.roots
        try:
            return {field.key: field.complete(event, run, (field.key,))}
        except GraphQLError as error:
            run.errors.append(error)
            return None

    def _fields(self, type: GraphQLObjectType, selections: Iterable[Any], *, root: bool = False) -> list[Field]:
        grouped: dict[str, list[ast.FieldNode]] = {}
        spread: set[str] = set()

        def collect(selection_set: ast.SelectionSetNode) -> None:
            for node in selection_set.selections:
                if node.directives:
                    raise Unsupported
                if isinstance(node, ast.FieldNode):
                    grouped.setdefault((node.alias or node.name).value, []).append(node)
                elif isinstance(node, ast.InlineFragmentNode):
                    collect(node.selection_set)  # with no abstract types, every valid fragment applies
                elif isinstance(node, ast.FragmentSpreadNode) and node.name.value not in spread:
                    spread.add(node.name.value)
                    collect(self._fragments[node.name.value].selection_set)

        for selection_set in selections:
            collect(selection_set)
        return [self._field(type, key, nodes, root) for key, nodes in grouped.items()]

    def _field(self, parent: GraphQLObjectType, key: str, nodes: list[ast.FieldNode], root: bool) -> Field:
        name = nodes[0].name.value
        if name == "__typename":
            return _typename(parent, key, nodes)
        if name not in parent.fields:
            raise Unsupported
        field = parent.fields[name]
        definition = definition_of(field)
        read, resolve = attrgetter(definition.python_name), _never
        if resolver := definition.base_resolver:
            if resolver.is_async and not root:
                raise Unsupported
            read, resolve = self._resolving(field, resolver, nodes[0])
        type = get_nullable_type(field.type)
        serialize = None if isinstance(type, GraphQLObjectType | GraphQLList) else _serializer(type)
        required = isinstance(field.type, GraphQLNonNull)
        return Field(key, nodes, required, read, resolve, serialize, self._completer(type, nodes))

    def _resolving(self, field: Any, resolver: Any, node: ast.FieldNode) -> tuple[Any, Any]:
        """Resolvers take `root`, `info` or both, in that order, ahead of their arguments."""
        function = resolver.wrapped_func
        if not (node.arguments or resolver.info_parameter):
            return function, _never
        place = self._inputs.add(field, node)
        if not resolver.root_parameter:
            return None, lambda source, run: function(run, **run.arguments[place])
        if resolver.info_parameter:
            raise Unsupported
        return None, lambda source, run: function(source, **run.arguments[place])

    def _completer(self, type: Any, nodes: list[ast.FieldNode]) -> Callable[[Any, Run, Path], Any]:
        if isinstance(type, GraphQLObjectType):
            fields = self._fields(type, [node.selection_set for node in nodes])
            return lambda source, run, path: _complete_object(fields, source, run, path)
        if not isinstance(type, GraphQLList):
            serialize = _serializer(type)
            return lambda value, run, path: serialize(value)
        complete = self._completer(get_nullable_type(type.of_type), nodes)
        # No list of nullable items has a field below it that can fail, so an error never stops at an item.
        return lambda items, run, path: [
            None if item is None else complete(item, run, (*path, index)) for index, item in enumerate(items)
        ]


def _typename(parent: GraphQLObjectType, key: str, nodes: list[ast.FieldNode]) -> Field:
    """Below the root it is read and serialized; at the root it is resolved and completed."""

    async def resolve(source: Any, run: Run) -> str:
        return parent.name

    return Field(key, nodes, True, lambda _: parent.name, resolve, str, lambda name, run, path: name)


async def _execute_root(field: Field, run: Run, pacer: Pacer | None) -> Any:
    try:
        value = await (pacer.call(field.resolve, None, run) if pacer else field.resolve(None, run))
        return None if value is None else field.complete(value, run, (field.key,))
    except Exception as error:
        field.failed(error, run, ())
        return None


def _never(*_: Any) -> Any:
    raise AssertionError


def _serializer(type: Any) -> Callable[[Any], Any]:
    serialize: Callable[[Any], Any] = type.coerce_output_value
    return cache(serialize) if isinstance(type, GraphQLEnumType) else serialize


def plan(operation: ast.OperationDefinitionNode, fragments: Fragments) -> Plan | None:
    try:
        return Plan(operation, fragments)
    except Unsupported:
        return None
