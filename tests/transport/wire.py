"""HTTP/1.1 on a bare socket."""

import json
from contextlib import suppress
from http.client import HTTPResponse

BODY = b'{"query": "{ viewer { operator } }"}'
SIZED = f"Content-Length: {len(BODY)}\r\n"
ANSWER = (200, {"data": {"viewer": {"operator": False}}})


def head(api, headers):
    common = f"Host: a\r\nAuthorization: Bearer {api.token}\r\nContent-Type: application/json\r\n"
    return f"POST /graphql HTTP/1.1\r\n{common}{headers}\r\n".encode()


def post(api, request, headers=""):
    body = json.dumps(request).encode()
    return head(api, f"{headers}Content-Length: {len(body)}\r\n") + body


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def everything(connection):
    """What arrives until the server closes or resets the connection."""
    chunks = []
    with suppress(ConnectionResetError):
        while chunk := connection.recv(65_536):
            chunks.append(chunk)
    return b"".join(chunks)
