from contextlib import contextmanager

import httpx
import pytest

from stepstore import StepstoreError


@contextmanager
def fails(code):
    with pytest.raises(StepstoreError) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def calls(response, field):
    return f"{{ {field}(".encode() in b"".join(response.request.stream)


def losing(field, times=1):
    """An `on_response` that loses the first answers to a field, after the server has done the work."""
    left = iter(range(times))

    def lose(response):
        if calls(response, field) and next(left, None) is not None:
            raise httpx.ReadError("lost")

    return lose


def before_answer(field, action):
    """An `on_response` that does something just before the client reads its first answer to a field."""
    left = [action]
    return lambda response: left and calls(response, field) and left.pop()()
