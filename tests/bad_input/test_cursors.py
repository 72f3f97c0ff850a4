"""A cursor that is damaged, made up or from another listing is refused; it never gives a wrong page."""

import base64
import itertools
from random import Random

import pytest

from app.domain.paging import Paging
from tests.bad_input.stock import restock
from tests.harness.client import Refused, refused

PAGE = "pageInfo { endCursor }"
LISTINGS = [
    *(f"page: {name}(#) {{ {PAGE} }}" for name in ("scopes", "stores", "tokens", "workspaces")),
    f"page: getAllKeys(scope: {{kind: ACCOUNT}}, #) {{ {PAGE} }}",
    f'page: getAllKeys(scope: {{kind: PROJECT, project: "p"}}, #) {{ {PAGE} }}',
    f"page: collections(scope: {{kind: ACCOUNT}}, #) {{ {PAGE} }}",
    f'page: entries(store: "store", #) {{ {PAGE} }}',
    f'page: entries(store: "store", order: OLDEST_FIRST, #) {{ {PAGE} }}',
    f'collection(scope: {{kind: ACCOUNT}}, collection: "queue") {{ page: items(#) {{ {PAGE} }} }}',
]


@pytest.fixture(scope="module")
def cursor_after(server):
    restock(server.operator)
    server.issue(role="VIEWER")

    def fetch(listing, after):
        data = server.operator.data(f"query($a: String) {{ {listing.replace('#', 'first: 1, after: $a')} }}", a=after)
        return data.get("collection", data)["page"]["pageInfo"]["endCursor"]

    return fetch


def damaged(cursor, random):
    yield from (" ", "\0", "é", "=", "A" * 100_000, f" {cursor}", f"{cursor}\n", cursor * 2, cursor.swapcase())
    data = base64.urlsafe_b64decode(cursor)
    for position in (b"-1", b"1e3", b"9" * 5000, b'"\\u0000"', b'"\\ud800"', b'"\xff"', b"null", b"[" * 5000):
        yield base64.urlsafe_b64encode(data[:4] + position).decode()
    for _ in range(6):
        at = random.randrange(1, len(cursor))
        yield cursor[:at]
        yield cursor[:at] + chr(ord(cursor[at]) ^ 1 << random.randrange(7)) + cursor[at + 1 :]


def test_a_damaged_cursor(cursor_after):
    random = Random(1)
    for listing in LISTINGS:
        cursor = cursor_after(listing, None)
        assert cursor_after(listing, cursor) != cursor
        for other in damaged(cursor, random):
            with refused("BAD_INPUT", "endCursor"):
                cursor_after(listing, other)


def test_a_cursor_of_another_listing(cursor_after):
    cursors = {listing: cursor_after(listing, None) for listing in LISTINGS}
    for source, listing in itertools.permutations(LISTINGS, 2):
        with refused("BAD_INPUT", "endCursor"):
            cursor_after(listing, cursors[source])


@pytest.mark.parametrize(
    "position",
    ["", "/", "\0", "\x1f\x1f\x1f\x1f", "\U0010ffff" * 1023, "x" * 2000, 0, -1, 2**62, 2**63 - 1, 2**64],
    ids=range(11),
)
def test_a_made_up_position_with_a_good_checksum(cursor_after, monkeypatch, position):
    write = Paging.cursor
    for listing in LISTINGS:
        with monkeypatch.context() as patch:
            patch.setattr(Paging, "cursor", lambda paging, _: write(paging, position))
            forged = cursor_after(listing, None)
        try:
            assert cursor_after(listing, forged) != forged
        except Refused as refusal:
            assert refusal.code == "BAD_INPUT"
