"""The limits on requests, documents and responses: what is at a limit is accepted, and one more is refused."""

import json
import socket

import pytest
from graphql import get_introspection_query
from websockets.exceptions import ConnectionClosed

from app.domain import limits
from tests.bad_input.documents import codes, times
from tests.harness.client import ACCOUNT, refused

A = "scope: {kind: ACCOUNT}"
STEP = f'{{delete: {{{A}, key: "k"}}}}'
JSON = {"Content-Type": "application/json"}
TYPENAME = {"query": "{ __typename }"}
ANSWER = {"data": {"__typename": "Query"}}


@pytest.fixture
def api(capped):
    return capped.new_workspace()


def with_bytes(count):
    start = "{ __typename } #" + "é" * 1000
    return start + "." * (count - len(start.encode()))


def with_tokens(count):
    return f'{{ getValue({A}, key: "k", defaultValue: [{"1 " * (count - 22)}]) {{ found }} }}'


def with_fields(count):
    roots, left = divmod(count, 25)
    viewer = "a#: viewer { " + times(8, "operator permissions __typename") + " }"
    return f"{{ {times(roots, viewer)} {times(left, 'b#: __typename')} }}"


def with_spread_fields(count):
    roots, left = divmod(count, 25)
    fragments = f"fragment F on Viewer {{ {'...G ' * 8} }} fragment G on Viewer {{ operator permissions __typename }}"
    return f"{{ {times(roots, 'a#: viewer { ...F }')} {times(left, 'b#: __typename')} }} {fragments}"


def with_depth(count):
    return f'{{ __type(name: "Key") {{ {"ofType { " * (count - 2)} name {"} " * (count - 2)} }} }}'


DOCUMENTS = {
    "bytes": (limits.DOCUMENT_BYTES, with_bytes),
    "tokens": (limits.DOCUMENT_TOKENS, with_tokens),
    "fields": (limits.DOCUMENT_FIELDS, with_fields),
    "fields in fragments": (limits.DOCUMENT_FIELDS, with_spread_fields),
    "depth": (limits.DOCUMENT_DEPTH, with_depth),
    "root fields": (limits.ROOT_FIELDS, lambda count: f"{{ {times(count, 'a#: __typename')} }}"),
    "copies of a field": (limits.FIELD_COPIES, lambda count: f"{{ viewer {{ {times(count, 'a#: operator')} }} }}"),
    "schemas": (limits.SCHEMA_COPIES, lambda count: f"{{ {times(count, 'a#: __schema { types { name } }')} }}"),
    "alias": (limits.ALIAS_CHARACTERS, lambda count: f"{{ {'a' * count}: __typename }}"),
}


@pytest.mark.parametrize(("limit", "document"), DOCUMENTS.values(), ids=DOCUMENTS)
def test_a_document(api, limit, document):
    assert api.data(document(limit))
    with refused("LIMIT_EXCEEDED", "variables") as caught:
        api.data(document(limit + 1))
    assert f"{limit:,}" in caught.value.message


def test_the_fullest_introspection_passes(api):
    options = dict.fromkeys(["specified_by_url", "directive_is_repeatable", "input_value_deprecation", "one_of"], True)
    assert api.data(get_introspection_query(**options))["__schema"]["types"]


def test_the_deepest_value_passes_inline(api):
    def write(levels):
        value = "{a: " * levels + "1" + "}" * levels
        return api.result(f'mutation {{ setValue({A}, key: "k", value: {value}, allowDeepNesting: true) {{ size }} }}')

    assert codes(write(limits.DEEP_NESTING_LEVELS)) == set()
    assert codes(write(limits.DEEP_NESTING_LEVELS + 1)) == {"VALUE_TOO_DEEP"}
    for levels in range(140, 400, 10):  # each step of reading a document runs out of stack at its own depth
        assert codes(write(levels)) in ({"VALUE_TOO_DEEP"}, {"LIMIT_EXCEEDED"})


# The planner does not read a single item as a list.
@pytest.mark.parametrize("steps", [f"[{STEP}]", STEP], ids=["planned", "interpreted"])
def test_a_deep_variable_is_refused_at_any_depth(api, steps):
    query = f"""mutation($v: JSON) {{
      a: setValue({A}, key: "k", value: $v) {{ size }} b: setValue({A}, key: "k", value: [$v]) {{ size }}
      transact(steps: {steps}) {{ found }}
    }}"""
    for levels in (*range(900, 1010, 2), 1_000_000):
        body = f'{{"query": {json.dumps(query)}, "variables": {{"v": {"[" * levels}{"]" * levels}}}}}'
        assert codes(api.http.post("/graphql", content=body, headers=JSON).json()) == {"VALUE_TOO_DEEP"}, levels


def test_variables_counted_once_for_each_use(api):
    uses = 256
    query = "query($v: JSON) {" + times(uses, f'a#: getValue({A}, key: "k", defaultValue: $v) {{ found }}') + "}"
    api.setValue(scope=ACCOUNT, key="k", value=1)
    text = "x" * (limits.EXPANDED_VARIABLES_BYTES // uses - len('""'))
    assert len(api.data(query, v=text)) == uses
    with refused("LIMIT_EXCEEDED", "each use"):
        api.data(query, v=text + "x")


def test_parts_of_variables_that_graphql_core_coerces(api):
    query = f"""query($keys: [String!]!) {{
      __type(name: "None") {{ name }} getValues({A}, keys: $keys) @skip(if: true) {{ found }}
    }}"""
    assert api.data(query, keys=["k"] * limits.VARIABLE_PARTS) == {"__type": None}
    with refused("LIMIT_EXCEEDED", f"{limits.VARIABLE_PARTS:,}"):
        api.data(query, keys=["k"] * (limits.VARIABLE_PARTS + 1))


@pytest.mark.parametrize("framed", [bytes, lambda body: iter([body])], ids=["with a length", "chunked"])
def test_a_body(api, framed):
    body = json.dumps(TYPENAME).encode().ljust(limits.REQUEST_BYTES)
    assert api.http.post("/graphql", content=framed(body), headers=JSON).json() == ANSWER
    response = api.http.post("/graphql", content=framed(body + b" "), headers=JSON)
    assert (response.status_code, codes(response.json())) == (413, {"LIMIT_EXCEEDED"})


@pytest.mark.parametrize(
    ("content_type", "code"),
    [("application/json", b"LIMIT_EXCEEDED"), ("multipart/form-data; boundary=b", b"IMPORT_REJECTED")],
)
def test_a_body_is_refused_on_its_stated_length_alone(api, capped, content_type, code):
    headers = f"Host: a\r\nAuthorization: Bearer {api.token}\r\nContent-Type: {content_type}\r\nConnection: close"
    with socket.create_connection(("127.0.0.1", capped.port), timeout=20) as connection:
        connection.sendall(f"POST /graphql HTTP/1.1\r\n{headers}\r\nContent-Length: {10**12}\r\n\r\n".encode())
        assert code in b"".join(iter(lambda: connection.recv(4096), b""))


def test_an_upload_of_no_stated_length_is_cut_off(api):
    parts = [b'--b\r\nContent-Disposition: form-data; name="0"; filename="a"\r\n\r\n', *[bytes(limits.MIB)] * 40]
    response = api.http.post(
        "/graphql", content=iter(parts), headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert "STEPSTORE_IMPORT_MAX_BYTES" in response.json()["errors"][0]["message"]


def test_a_websocket_message(api):
    message = json.dumps({"type": "ping"}).ljust(limits.REQUEST_BYTES)
    with api.socket() as opened:
        opened.connection.send(message)
        assert json.loads(opened.connection.recv(20)) == {"type": "pong"}
        with pytest.raises(ConnectionClosed):
            opened.connection.send(message + " ")
            opened.connection.recv(20)


def test_the_values_in_a_response(api):
    size = limits.RESPONSE_VALUE_BYTES // 128 - len('""')
    names = [f"k{number:03}" for number in range(128)]
    steps = " ".join(f'{{set: {{{A}, key: "{name}", value: $v}}}}' for name in names)
    api.data(f"mutation($v: JSON) {{ transact(steps: [{steps}]) {{ found }} }}", v="x" * size)
    assert len(api.getValues(scope=ACCOUNT, keys=names, select="value")) == 128

    api.setValue(scope=ACCOUNT, key=names[0], value="x" * (size + 1), select="found")
    with refused("RESULT_TOO_LARGE", "32 MiB"):
        api.getValues(scope=ACCOUNT, keys=names, select="value")
    with refused("RESULT_TOO_LARGE", "getAllKeys"):
        api.getAllEntries(scope=ACCOUNT)
    page = api.getAllKeys(scope=ACCOUNT, first=1000, select="nodes { value } pageInfo { hasNextPage }")
    assert (len(page["nodes"]), page["pageInfo"]["hasNextPage"]) == (127, True)


def test_the_most_copies_of_the_largest_value_fit_a_response():
    """A write or an event is answered whatever its size."""
    assert limits.FIELD_COPIES * limits.VALUE_BYTES <= limits.RESPONSE_VALUE_BYTES


def test_the_rows_in_a_response(api):
    pages = times(limits.RESPONSE_ROWS // 1000, f"a#: getValues({A}, keys: $keys) {{ found }}")
    assert api.data(f"query($keys: [String!]!) {{ {pages} }}", keys=["k"] * 1000)
    with refused("RESULT_TOO_LARGE", f"{limits.RESPONSE_ROWS:,} rows"):
        api.data(f'query($keys: [String!]!) {{ {pages} getValue({A}, key: "k") {{ found }} }}', keys=["k"] * 1000)
