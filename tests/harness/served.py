"""What tests do with a server, however it runs."""

import sqlite3
from contextlib import ExitStack, closing
from uuid import uuid4

from app.db.backends.sqlite import FILE_NAME
from tests.harness import free_port, postgres
from tests.harness.client import Client

OPERATOR_TOKEN = "the-operator-of-the-tests"


class Served:
    def __init__(self, data_dir, database_url=None):
        self.data_dir = data_dir
        self.database_url = database_url
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._clients = ExitStack()
        self.operator = self.client(OPERATOR_TOKEN)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._clients.close()
        self.stop()

    def client(self, token):
        return self._clients.enter_context(Client(self.url, token))

    def issue(self, issuer=None, **token):
        """A client with a new token, by default the operator's issue. Its `token_id` is for revoking."""
        issued = (issuer or self.operator).createToken(input={"name": "test", **token})
        client = self.client(issued["secret"])
        client.token_id = issued["token"]["id"]
        return client

    def new_workspace(self, **options):
        """The admin of a new workspace, whose name is in `workspace_name`."""
        name = self.operator.createWorkspace(name=uuid4().hex, **options)["name"]
        admin = self.client(
            self.operator.createToken(input={"name": "admin", "role": "ADMIN"}, workspace=name)["secret"]
        )
        admin.workspace_name = name
        return admin

    def sql(self, statement):
        """Look into the database, for what the API cannot show."""
        if self.database_url:
            return postgres.query(self.database_url, statement)
        with closing(sqlite3.connect(self.data_dir / FILE_NAME)) as connection, connection:
            return connection.execute(statement).fetchall()
