"""The console's own JSON reader and writer, against Python's."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.console.console import compact

REWRITE = """async (text) => {
  const { parse, stringify } = await import("/console/lib/json.js");
  try { return stringify(parse(text)); } catch (error) { return error.name; }
}"""

numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
names = st.text() | st.sampled_from(["0", "7", "__proto__", "value"])
values = st.recursive(
    st.none() | st.booleans() | numbers | st.text(), lambda inner: st.lists(inner) | st.dictionaries(names, inner)
)


def test_any_value_is_written_as_it_was_read(page):
    page.goto("/console")

    @settings(suppress_health_check=[HealthCheck.too_slow])
    @given(values)
    def check(value):
        assert page.evaluate(REWRITE, json.dumps(value, indent=1)) == compact(value)

    check()


def test_what_is_not_json_is_refused(page):
    page.goto("/console")
    wrong = ["", "01", "1.", "+1", "NaN", "nul", "[1,]", "[1 2]", "{a: 1}", '{"a" 1}', '"\\x"', '"\t"', '"a', "1 1"]
    assert {text: page.evaluate(REWRITE, text) for text in wrong} == dict.fromkeys(wrong, "SyntaxError")
