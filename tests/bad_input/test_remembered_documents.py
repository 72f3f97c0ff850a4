"""What the server remembers of documents is as small as it reckons."""

import gc

from graphql.language import Token

from app.api.engine import documents
from app.api.engine.parsing import DocumentSource
from tests.harness.server import Server

WRITE = 'mutation($key: String!) { setValue(scope: {kind: ACCOUNT}, key: $key, value: "%s") { size } }'
SIZE = 200_000


def test_a_shared_plan_serves_long_literals_and_keeps_none(tmp_path, monkeypatch):
    with Server(tmp_path) as server:
        for value in ("a", "remembered?".ljust(SIZE)):
            server.operator.data(WRITE % value, key="k")
        monkeypatch.setattr(documents, "prepare", None)
        assert server.operator.data(WRITE % ("b" * SIZE), key="k") == {"setValue": {"size": SIZE}}
        gc.collect()
        parsed = (
            each.text if type(each) is DocumentSource else each.value
            for each in gc.get_objects()
            if type(each) in (DocumentSource, Token)
        )
        assert sum("remembered?" in text for text in parsed if text) == 0
