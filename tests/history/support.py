from tests.harness.client import WORKFLOW

S = {"scope": WORKFLOW}


def story(api, **arguments):
    """The kind, key and value of each change, oldest first."""
    nodes = api.history(**S | {"order": "OLDEST_FIRST", "first": 1000} | arguments)["nodes"]
    return [(change["kind"], change["key"], change["value"]) for change in nodes]


class Feed:
    """A reader that only ever resumes from its cursor."""

    def __init__(self, api, **arguments):
        self.api, self.cursor, self.arguments = api, None, S | {"order": "OLDEST_FIRST"} | arguments

    def read(self, **arguments):
        page = self.api.history(**self.arguments | arguments, after=self.cursor)
        self.cursor = page["pageInfo"]["endCursor"]
        assert self.cursor
        return [change["value"] for change in page["nodes"]]


def stored(server, api, columns):
    return server.sql(
        f"SELECT {columns} FROM changes JOIN workspaces ON id = workspace WHERE name = '{api.workspace_name}'"
    )
