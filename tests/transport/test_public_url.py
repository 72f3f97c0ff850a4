"""Serving under the path prefix of STEPSTORE_PUBLIC_URL."""

import pytest
from pydantic import ValidationError

from app.runtime.settings import Settings


@pytest.mark.parametrize(
    ("given", "url", "prefix"),
    [
        (None, None, ""),
        ("https://tools.example/", "https://tools.example", ""),
        ("http://[::1]:8000/apps/step-store/", "http://[::1]:8000/apps/step-store", "/apps/step-store"),
    ],
)
def test_the_prefix_is_the_path_of_the_public_url(given, url, prefix):
    settings = Settings(public_url=given)
    assert (settings.public_url, settings.path_prefix) == (url, prefix)


@pytest.mark.parametrize(
    "url", ["tools.example", "/prefix", "https://a/b?c", "https://a/b#c", "https://me@a", "https://a//b", 'https://a/"']
)
def test_a_public_url_that_is_not_plain_is_refused(url):
    with pytest.raises(ValidationError, match="must look like"):
        Settings(public_url=url)
