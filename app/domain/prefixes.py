from collections import Counter
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class PrefixIndex(Generic[Item]):
    """Finds the items whose prefixes a name starts with. It costs by the lengths in use, not by the items."""

    __slots__ = ("_items", "_lengths")

    def __init__(self) -> None:
        self._items: dict[str, dict[Item, None]] = {}
        self._lengths: Counter[int] = Counter()

    def __bool__(self) -> bool:
        return bool(self._items)

    def __iter__(self) -> Iterator[Item]:
        return (item for items in self._items.values() for item in items)

    def add(self, prefix: str, item: Item) -> None:
        if prefix not in self._items:
            self._items[prefix] = {}
            self._lengths[len(prefix)] += 1
        self._items[prefix][item] = None

    def remove(self, prefix: str, item: Item) -> None:
        del self._items[prefix][item]
        if not self._items[prefix]:
            del self._items[prefix]
            self._lengths[len(prefix)] -= 1
            if not self._lengths[len(prefix)]:
                del self._lengths[len(prefix)]

    def matching(self, name: str) -> list[Item]:
        found: list[Item] = []
        for length in self._lengths:
            if length <= len(name) and (items := self._items.get(name[:length])):
                found += items
        return found
