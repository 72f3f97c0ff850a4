"""Parses, measures, validates and plans a document once, and remembers the most recent ones."""

import asyncio
import dataclasses
import sys
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Generic, TypeVar

import anyio.to_thread
import msgspec
from graphql import GraphQLError, GraphQLSyntaxError, validate
from graphql import language as ast
from graphql.validation.validate import ValidationAbortedError
from msgspec.structs import replace

from app.api.engine import literals
from app.api.engine.arguments import Values
from app.api.engine.complexity import Fragments, Measure, Measurer, too_large
from app.api.engine.errors import Text
from app.api.engine.literals import Shape, Split, Template
from app.api.engine.plan import Plan, plan
from app.api.schema.root import SCHEMA
from app.domain import limits

Key = TypeVar("Key")
Thing = TypeVar("Thing")

# A parsed document takes a few hundred times the bytes of its text at worst.
_REMEMBERED_DOCUMENTS = 500
_REMEMBERED_CHARACTERS = 200_000
# A longer one takes over a few milliseconds.
_ON_LOOP_CHARACTERS = 1_500
_SWITCH_SECONDS = 0.00005
_MOST_ERRORS = 20


class InvalidDocument(Exception):
    def __init__(self, *errors: GraphQLError) -> None:
        self.errors = errors


class Operation(msgspec.Struct, frozen=True):
    document: ast.DocumentNode
    name: str | None
    kind: ast.OperationType
    measure: Measure
    plan: Plan | None
    # The plan's arguments for one request. Without them, graphql-core runs the document.
    arguments: list[Values] | None = None
    # Set when the plan was made from another text of the same shape.
    relocate: Callable[[GraphQLError], GraphQLError] | None = None

    def bound(self, variables: Values) -> "Operation":
        if self.measure.reused:
            self.measure.check_reuse(variables)
        return replace(self, arguments=self.plan.bind(variables)) if self.plan else self


class _Shared(msgspec.Struct):
    """What is known of a shape. It gets a template when it comes with a second text."""

    tried: bool = False
    planned: tuple[Template, Operation] | None = None


class _Recent(Generic[Key, Thing]):
    """A cache bounded in count and in the characters behind what it holds."""

    def __init__(self) -> None:
        self._things: OrderedDict[Key, tuple[Thing, int]] = OrderedDict()
        self._characters = 0

    def get(self, key: Key) -> Thing | None:
        if found := self._things.get(key):
            self._things.move_to_end(key)
            return found[0]
        return None

    def add(self, key: Key, thing: Thing, characters: int) -> None:
        if characters <= _REMEMBERED_CHARACTERS // 2 and key not in self._things:
            self._things[key] = (thing, characters)
            self._characters += characters
            while len(self._things) > _REMEMBERED_DOCUMENTS or self._characters > _REMEMBERED_CHARACTERS:
                self._characters -= self._things.popitem(last=False)[1][1]


class Documents:
    def __init__(self) -> None:
        self._texts: _Recent[tuple[str, str | None], Operation] = _Recent()
        self._shapes: _Recent[tuple[Shape, str | None], _Shared] = _Recent()
        self._one_at_a_time = asyncio.Lock()

    async def operation(self, text: str, name: str | None, variables: Values) -> Operation:
        if operation := self._texts.get((text, name)):
            return operation.bound(variables)
        if len(text.encode()) > limits.DOCUMENT_BYTES:
            raise too_large(f"over {limits.DOCUMENT_BYTES:,} bytes")
        split = literals.split(text)
        if operation := self._from_template(split, name, variables):
            return operation
        if len(text) <= _ON_LOOP_CHARACTERS:
            return (await self._learn(text, name, split, _on_loop)).bound(variables)
        async with self._one_at_a_time:
            # Those ahead in line may have been like this one.
            if operation := self._from_template(split, name, variables):
                return operation
            return (self._texts.get((text, name)) or await self._learn(text, name, split, _in_thread)).bound(variables)

    def _from_template(self, split: Split | None, name: str | None, variables: Values) -> Operation | None:
        if split and (shared := self._shapes.get((split.shape, name))) and shared.planned:
            template, operation = shared.planned
            operation = operation.bound(variables | split.variables())
            if operation.arguments is not None:
                return replace(operation, relocate=partial(template.relocated, given=split))
        return None

    async def _learn(
        self, text: str, name: str | None, split: Split | None, compute: Callable[..., Awaitable[Any]]
    ) -> Operation:
        operation: Operation = await compute(prepare, text, name)
        self._texts.add((text, name), operation, len(text))
        if split is None:
            return operation
        if (shared := self._shapes.get((split.shape, name))) is None:
            # Neither a shape nor its template holds a literal.
            characters = sum(map(len, split.parts[::2])) + len(split.parts)
            self._shapes.add((split.shape, name), _Shared(), characters)
        elif not shared.tried:
            shared.tried = True
            shared.planned = await compute(_share, operation, split)
        return operation


async def _on_loop(work: Callable[..., Thing], *arguments: object) -> Thing:
    return work(*arguments)


async def _in_thread(work: Callable[..., Thing], *arguments: object) -> Thing:
    # The event loop lets go of the interpreter lock for every statement and socket write. At the usual
    # interval it would wait 5 ms each time to get it back from a busy thread.
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        return await anyio.to_thread.run_sync(work, *arguments)
    finally:
        sys.setswitchinterval(usual)


def _share(operation: Operation, split: Split) -> tuple[Template, Operation] | None:
    if operation.plan and (template := literals.template_of(split)):
        [node] = (node for node in template.document.definitions if isinstance(node, ast.OperationDefinitionNode))
        if shared := plan(node, _fragments(template.document)):
            measure = dataclasses.replace(operation.measure, declared=tuple(node.variable_definitions or ()))
            return template, replace(operation, document=template.document, measure=measure, plan=shared)
    return None


def _fragments(document: ast.DocumentNode) -> Fragments:
    return {node.name.value: node for node in document.definitions if isinstance(node, ast.FragmentDefinitionNode)}


def prepare(text: str, name: str | None) -> Operation:
    try:
        return _prepare(_parse(text), name)
    except RecursionError:
        raise too_large("too many levels of nesting") from None


def _parse(text: str) -> ast.DocumentNode:
    try:
        return Text(text).parsed(max_tokens=limits.DOCUMENT_TOKENS, allow_empty_selection_sets=False)
    except GraphQLSyntaxError as error:
        # graphql-core has no other way to tell its limits from bad syntax. Other errors quote the caller.
        if error.description.startswith(f"Document contains more than {limits.DOCUMENT_TOKENS} tokens"):
            raise too_large(f"over {limits.DOCUMENT_TOKENS:,} tokens") from None
        if error.description.startswith("Document is nested too deeply"):
            raise too_large("too many levels of nesting") from None
        raise InvalidDocument(error) from None


def _prepare(document: ast.DocumentNode, name: str | None) -> Operation:
    fragments = _fragments(document)
    measurer = Measurer(fragments)
    measured = measurer.operations(document)
    if errors := validate(SCHEMA, document, measurer.rules(), _MOST_ERRORS):
        if isinstance(errors[0], ValidationAbortedError):
            raise too_large("too many fields and fragments that overlap")
        raise InvalidDocument(*errors)
    chosen = [(node, measure) for node, measure in measured if name in (None, node.name and node.name.value)]
    if len(chosen) != 1:
        raise InvalidDocument(GraphQLError("operationName must name one of the document's operations."))
    [(node, measure)] = chosen
    return Operation(document, name, node.operation, measure, plan(node, fragments))
