"""The sweep removes as fast as callers can write."""

from tests.harness.client import PROJECT
from tests.harness.crowds import at_once


def test_expired_keys_do_not_pile_up_under_writes_that_never_pause(start_server):
    server = start_server()
    api, backlogs = server.operator, []

    def write(client):
        for call in range(10):
            values = {f"{client}-{call}-{number}": 1 for number in range(1_000)}
            api.setValues(scope=PROJECT, values=values, ttlSeconds=0.1)
            server.advance(0.5)
        if not backlogs:
            backlogs.extend(server.sql("SELECT (SELECT count(*) FROM keys), (SELECT count(*) FROM erasures)"))

    at_once(4, write)
    # Of nearly 40,000. Those of the last few commits have only just expired.
    assert max(backlogs[0]) < 12_000
