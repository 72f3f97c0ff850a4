"""Reading and writing keys."""

from contextlib import aclosing
from typing import Any

import msgspec
from msgspec.structs import replace

from app.db.batch import Address, Batch
from app.db.repositories import keys as repository
from app.db.tables import KEYS
from app.db.writer import Command
from app.domain import keys
from app.domain.access import READ_KEYS, WRITE_KEYS
from app.domain.expiry import live
from app.domain.keys import Answer, Key, KeyView, Rule
from app.domain.names import check_count, check_name, check_prefix
from app.domain.paging import Page, Paging
from app.domain.scopes import Scope, ScopeRef
from app.domain.values import Value, ValueType
from app.runtime.idempotency import once
from app.runtime.node import Call


def check_key(name: str) -> str:
    return check_name("The key", name)


def show(
    call: Call, scope: Scope, name: str, key: Key | None, wanted: ValueType | None, default: Value | None
) -> KeyView:
    keys.check_stored_type(key, wanted)
    shown = key or default
    call.budget.demand(shown.size if shown else 0)
    return keys.view(scope, name, key, default)


async def get_value(call: Call, ref: ScopeRef, name: str, wanted: ValueType | None, default: Any) -> KeyView:
    scope = call.access.scope(ref, READ_KEYS)
    fallback = keys.prepare_default(default, wanted)
    key = await repository.get(call.node.database, scope.id(check_key(name)))
    return show(call, scope, name, key, wanted, fallback)


async def get_values(call: Call, ref: ScopeRef, names: list[str]) -> list[KeyView]:
    scope = call.access.scope(ref, READ_KEYS)
    check_count("The number of keys", len(names), least=0)
    found = await repository.get_many(call.node.database, scope, [check_key(name) for name in names], call.budget)
    return [keys.view(scope, name, key) for name, key in zip(names, found, strict=True)]


async def get_all_keys(call: Call, ref: ScopeRef, prefix: str | None, first: int, after: str | None) -> Page[KeyView]:
    scope = call.access.scope(ref, READ_KEYS)
    prefix = check_prefix(prefix)
    paging = Paging(str, first, after, "keys", scope)
    found, more = await repository.page(call.node.database, scope, prefix, paging.start(prefix), first, call.budget)
    return paging.page([keys.view(scope, key.key, key) for key in found], more, lambda key: key.key)


async def get_all_entries(call: Call, ref: ScopeRef, prefix: str | None) -> dict[str, msgspec.Raw]:
    scope = call.access.scope(ref, READ_KEYS)
    entries = {}
    async with (
        call.node.database.long_reads,
        call.node.database.snapshot() as snapshot,
        aclosing(repository.scan(snapshot, scope, check_prefix(prefix), call.node.clock.now())) as found,
    ):
        async for key in found:
            # Here the names are part of the one value.
            call.budget.demand(len(key.key.encode()) + key.size, rows=0)
            entries[key.key] = msgspec.Raw(key.value)
    return entries


class KeyStep:
    """One rule for one key: a whole mutation, or a step of a transaction."""

    __slots__ = ("id", "needs", "rule", "scope")

    def __init__(self, call: Call, ref: ScopeRef, name: str, rule: Rule) -> None:
        self.scope = call.access.scope(ref, WRITE_KEYS)
        self.id = self.scope.id(check_key(name))
        self.rule = rule
        self.needs: list[Address] = [(KEYS, self.id)]

    @property
    def size(self) -> int:
        return self.rule.size

    @property
    def arguments(self) -> object:
        return self.id, self.rule

    async def apply(self, batch: Batch) -> Answer:
        return await repository.apply(batch, self.scope, self.id, self.rule)

    def keep(self, answer: Answer) -> Answer:
        # A copy of a long list for each append to it would soon outweigh all other data.
        return replace(answer, key=None) if self.rule.edits_list else answer

    async def recall(self, batch: Batch, answer: Answer) -> Answer:
        return replace(answer, key=live(await batch.get(KEYS, self.id), batch.now)) if self.rule.edits_list else answer

    def view(self, answer: Answer) -> KeyView:
        return keys.view(self.scope, self.id[2], answer.key)


class Written(msgspec.Struct, frozen=True, gc=False):
    key: KeyView
    created: bool
    removed: str | None


async def write(call: Call, ref: ScopeRef, name: str, rule: Rule, idempotency_key: str | None = None) -> Written:
    step = KeyStep(call, ref, name, rule)
    command = Command(step.needs, step.apply, rule.size)
    if idempotency_key is not None:
        command = once(
            command, call.access, idempotency_key, target=(type(rule).__name__, step.id), arguments=rule,
            result_type=Answer, keep=step.keep, recall=step.recall,
        )  # fmt: skip
    answer = await call.write(command)
    call.budget.count_written((answer.key.size if answer.key else 0) + len(answer.removed or ""))
    return Written(step.view(answer), answer.created, answer.removed)
