"""Moments have one grammar, as values and as arguments."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from app.domain.moments import parse_moment
from tests.harness.client import RUN, refused
from tests.harness.stores import new_store

NINE = datetime(2026, 7, 2, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-07-02T09:00:00Z",
        "2026-07-02T09:00Z",
        "2026-07-02 09:00:00.000000000z",
        "2026-07-02 11:00+0200",
        "2026-07-02T04:00-05",
        "20260702T090000Z",
    ],
)
def test_a_stored_moment_can_be_passed_as_an_argument(api, text):
    assert parse_moment(text) == NINE
    assert api.setValue(scope=RUN, key="cursor", value=text, type="DATE_TIME")["value"] == text
    new_store(api)
    assert api.entries(store="s", window={"from": text})["nodes"] == []


def test_only_a_value_may_leave_out_the_offset(api):
    assert api.setValue(scope=RUN, key="cursor", value="2026-07-02 09:00", type="DATE_TIME")["type"] == "DATE_TIME"
    with refused("BAD_INPUT", "offset"):
        api.entries(store="s", window={"from": "2026-07-02 09:00"})


def test_a_zone_applies_only_to_text_without_an_offset():
    berlin = ZoneInfo("Europe/Berlin")
    assert parse_moment("2026-07-02 11:00", berlin) == NINE
    assert parse_moment("2026-07-02 09:00Z", berlin) == NINE
    assert parse_moment("2026-07-02 09:00") == NINE.replace(tzinfo=None)
    assert parse_moment("2026-07-02", berlin) is None
