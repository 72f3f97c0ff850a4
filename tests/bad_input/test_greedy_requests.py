"""Requests that are within the size limits, but ask for a huge answer or a huge amount of work."""

import pytest

from app.domain import limits
from app.domain.limits import MIB
from tests.bad_input.documents import codes, doubling, times
from tests.harness.client import ACCOUNT, PROJECT

A = "scope: {kind: ACCOUNT}"
P = 'scope: {kind: PROJECT, project: "p"}'
LINES = "\n" * 900_000
REFUSED, TOO_LARGE, INVALID, ANSWERED = {"LIMIT_EXCEEDED"}, {"RESULT_TOO_LARGE"}, {"BAD_INPUT"}, set()
STEP = {"delete": {"scope": ACCOUNT, "key": "k"}}


def case(name, expected, document, **variables):
    return pytest.param(expected, document, variables, id=name)


ALIASES = [
    case(
        "a large value, many times", TOO_LARGE, "{" + times(1000, f'a#: getValue({P}, key: "large") {{ value }}') + "}"
    ),
    case("copies of a value", REFUSED, f'{{ getValue({P}, key: "large") {{ {times(5000, "a#: value")} }} }}'),
    case(
        "copies of copies",
        REFUSED,
        f"{{ getAllKeys({A}) {{ {times(70, 'a#: nodes { ...F }')} }} }} fragment F on Key {{ {times(70, 'a#: key')} }}",
    ),
    case("full pages", TOO_LARGE, "{" + times(1000, f"a#: getAllKeys({A}, first: 1000) {{ nodes {{ key }} }}") + "}"),
    case("whole scopes", TOO_LARGE, "{" + times(1000, f"a#: getAllEntries({P})") + "}"),
    case(
        "a long alias on every row",
        REFUSED,
        f"{{ getAllKeys({A}, first: 1000) {{ nodes {{ {'a' * 900_000}: key }} }} }}",
    ),
    case(
        "writes that return a large value",
        TOO_LARGE,
        "mutation {" + times(1000, f'a#: setValueIfAbsent({P}, key: "large", value: 1) {{ key {{ value }} }}') + "}",
    ),
    *(
        case(
            f"long text on every row, {how}",
            TOO_LARGE,
            "{" + times(50, 'a#: entries(store: "s", first: 1000) { nodes { sourceDocument } }') + rest,
        )
        for how, rest in {"planned": "}", "interpreted": '__type(name: "Key") { name } }'}.items()
    ),
]

FRAGMENTS = [
    case("doubling", REFUSED, "{ ...F0 }" + doubling(60, "Query", "__typename")),
    case("doubling, unused", REFUSED, "{ __typename }" + doubling(60, "Query", "__typename")),
    case("doubling, with no field", REFUSED, "{ ...F0 }" + doubling(60, "Query", "...Unknown")),
    case("a cycle", INVALID, "{ ...F } fragment F on Query { ...G } fragment G on Query { ...F }"),
    case(
        "a long chain",
        REFUSED,
        "{ ...F0 }" + " ".join(f"fragment F{n} on Query {{ ...F{n + 1} }}" for n in range(5000)),
    ),
    case(
        "many, side by side",
        ANSWERED,
        f"{{ {times(1000, '...F#')} }} {times(1000, 'fragment F# on Query { a#: __typename }')}",
    ),
    case(
        "many, side by side, that overlap",
        REFUSED,
        f"{{ {times(999, '...F#')} a0: __typename }} {times(999, 'fragment F# on Query { a#: __typename }')}",
    ),
    case(
        "many variables, spread many times",
        REFUSED,
        f"{{ {times(1000, 'a#: viewer { ...F }')} }} fragment F on Viewer {{ {times(15, '...G')} }}"
        f"fragment G on Viewer {{ operator(a: [{times(15_000, '$v#')}]) }}",
    ),
    *(
        case(
            f"many operations that share many variables in {place}",
            REFUSED,
            times(2000, "query Q#($v: JSON) { ...F }") + " fragment F on Query " + rest.replace("#", "$v " * 12_000),
        )
        for place, rest in {
            "an argument": f'{{ getValue({A}, key: "k", defaultValue: [#]) {{ found }} }}',
            "a field's directive": "{ __typename @skip(if: [#]) }",
            "a fragment's directive": "@skip(if: [#]) { __typename }",
        }.items()
    ),
]

VARIABLES = [
    case(
        "one variable, many times",
        REFUSED,
        f'mutation($v: JSON) {{ setValue({A}, key: "k", value: [{"$v " * 20_000}]) {{ found }} }}',
        v="x" * 400_000,
    ),
    case(
        "one default, many times",
        REFUSED,
        f'mutation($v: JSON = "{"x" * 400_000}") {{ setValue({A}, key: "k", value: [{"$v " * 20_000}]) {{ found }} }}',
    ),
    case(
        "many small lists, many times",
        {"VALUE_TOO_LARGE"},
        f'mutation($v: JSON) {{ setValue({A}, key: "k", value: [{"$v " * 200}]) {{ found }} }}',
        v=[[]] * 100_000,
    ),
    case(
        "a body full of steps",
        REFUSED,
        "mutation($steps: [TransactionStep!]!) { transact(steps: $steps) { found } }",
        steps=[STEP] * 150_000 + [{}],
    ),
    case(
        "a body full of keys",
        REFUSED,
        f"query($keys: [String!]!) {{ getValues({A}, keys: $keys) {{ found }} }}",
        keys=[""] * 2_500_000 + [1],
    ),
    case(
        "a body full of permissions",
        REFUSED,
        "mutation($input: TokenInput!) { createToken(input: $input) { secret } }",
        input={"name": "n", "permissions": ["ADMIN"] * 1_000_000 + [1]},
    ),
    case(
        "a body full of unknown members",
        REFUSED,
        "query($scope: ScopeInput!) { scope(scope: $scope) { kind } }",
        scope={f"m{number}": 1 for number in range(600_000)},
    ),
    case(
        "a body full of one enum value",
        INVALID,
        "query($kind: ScopeKind) { scopes(kind: $kind) { nodes { kind } } }",
        kind="R" * 8_000_000,
    ),
]

INTROSPECTION = [
    case("many schemas", REFUSED, "{" + times(1000, "a#: __schema { types { name } }") + "}"),
    case("many types", REFUSED, "{" + times(1000, 'a#: __type(name: "Mutation") { fields { name } }') + "}"),
    case("copies inside one", REFUSED, f"{{ __schema {{ {times(50, 'a#: types { fields { description } }')} }} }}"),
    case("round and round", INVALID, f"{{ __schema {{ types {{ {'fields { type { ' * 8} name {'} } ' * 8} }} }} }}"),
]

OVERLAPS = [
    case("one field", REFUSED, f"{{ {'__typename ' * 19_000} }}"),
    case("one nested field", REFUSED, f"{{ viewer {{ {'operator ' * 19_000} }} }}"),
    case("one alias for many fields", REFUSED, f"{{ viewer {{ {times(15_000, 'a: f#')} }} }}"),
    case(
        "large arguments",
        ANSWERED,
        "{" + times(50, f'getValue({A}, key: "k", defaultValue: [{"1 " * 900}]) {{ found }}') + "}",
    ),
]

COUNTS = [
    case(
        "keys of the scope of each key",
        ANSWERED,
        f"{{ getAllKeys({A}, first: 1000) {{ nodes {{ scope {{ {times(20, 'a#: keyCount')} }} }} }} }}",
    ),
    case(
        "entries",
        ANSWERED,
        "{" + times(300, 'a#: entries(store: "s", keyPrefix: "k", first: 1) { ...F }') + "}"
        f"fragment F on EntryPage {{ {times(60, 'a#: totalCount')} }}",
    ),
]

# To say where an error is, a library may count the lines before it.
ERRORS = [
    case("failing fields, far down", INVALID, LINES + "mutation {" + times(1000, f"a#: deleteScope({A})") + "}"),
    case(
        "failing fields that are each selected twice, far down",
        INVALID,
        LINES + "mutation {" + times(100, f"a#: deleteScope({A}) " * 2) + "}",
    ),
    case("comments", REFUSED, "#\n" * 500_000 + "{ __typename }"),
    case("one error in many places, far down", INVALID, f"{LINES} query({'$v: ID ' * 10_000}) {{ __typename }}"),
    case(
        "a failure on every row",
        INVALID,
        f'{LINES} {{ entries(store: "s", first: 1000) {{ nodes {{ value(path: "\\u0000") }} }} }}',
    ),
    case("a long unknown name", INVALID, f"{{ {'a' * 1_000_000} }}"),
    case("open lists", REFUSED, f"{{ getValue(key: {'[' * 40_000}) }}"),
    case("open selections", REFUSED, "{ a " * 20_000),
    case("a nested type", REFUSED, f"query($v: {'[' * 20_000}ID{']' * 20_000}) {{ __typename }}"),
]


@pytest.fixture(scope="module")
def stocked(process):
    api = process.new_workspace()
    api.transact(steps=[{"set": {"scope": ACCOUNT, "key": f"k{n}", "value": n}} for n in range(1000)], select="found")
    api.setValue(scope=PROJECT, key="large", value="x" * limits.VALUE_BYTES, select="found")
    schema = {"type": "object", "properties": {"n": {}}}
    api.createStore(input={"name": "s", "valueSchema": schema, "maxEntriesPerKey": 1000, "maxAgeDays": 1})
    write = 'a#: writeEntry(store: "s", key: "k", value: {}, sourceDocument: $text, origin: {url: $text}) { id }'
    for _ in range(10):
        api.data(f"mutation($text: String) {{ {times(100, write)} }}", text="https://example.com/".ljust(2048, "😀"))
    return api


@pytest.mark.parametrize(
    ("expected", "document", "variables"), ALIASES + FRAGMENTS + VARIABLES + INTROSPECTION + OVERLAPS + COUNTS + ERRORS
)
def test_it_costs_little_and_gets_a_bounded_answer(stocked, capped, expected, document, variables):
    response = stocked.http.post("/graphql", json={"query": document, "variables": variables})
    assert codes(response.json()) == expected, response.text[:300]
    assert len(response.content) < limits.RESPONSE_VALUE_BYTES + 2 * MIB
