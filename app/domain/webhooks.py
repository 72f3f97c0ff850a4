"""Webhooks: their settings, their signatures, and when a failed delivery is tried again."""

import base64
import hmac
import random
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import auto
from typing import Any

import httpx
import msgspec
from msgspec.structs import replace

from app.domain import limits, values
from app.domain.access import Access
from app.domain.clock import SECOND, from_datetime
from app.domain.enums import NameEnum
from app.domain.errors import Code, Refusal
from app.domain.expiry import live
from app.domain.names import check_header_name, check_range, check_text, new_id
from app.domain.rate_limits import Rate
from app.domain.scopes import Scope, ScopedId, scope_at
from app.domain.tokens import Token

# The waits between the default ten attempts, which add up to about a day. Further attempts repeat the last.
_RETRY_SECONDS = (1, 5, 30, 120, 600, 1_800, 7_200, 21_600, 54_000)
_JITTER = 0.2
_HOST = re.compile(r"[^%\s]+")  # httpx escapes what a host cannot hold
_SECRET_PREFIX = "whsec_"
_OWN_HEADERS = {
    "host", "content-length", "transfer-encoding", "connection", "upgrade", "expect",
    "webhook-id", "webhook-timestamp", "webhook-signature",
}  # fmt: skip


class PauseReason(NameEnum):
    REQUESTED = auto()
    GONE = auto()
    TOKEN_ENDED = auto()


class Webhook(msgspec.Struct, frozen=True, gc=False):
    workspace: int
    id: str
    name: str
    scope: str
    collection: str
    created_at: int
    secret: str
    url: str = ""
    # JSON: each header's text, by its name in lower case.
    headers: str = "{}"
    # JSON: when each earlier secret stops signing, by secret.
    old_secrets: str = "{}"
    max_attempts: int = 0
    concurrency: int = 0
    rate_name: str | None = None
    rate_calls: int | None = None
    rate_window: int | None = None
    pause_reason: str | None = None
    # The token that set its URL, and when that expires. The webhook then pauses; it is not removed.
    issued_by: str | None = None
    expires_at: int | None = None

    @property
    def row_id(self) -> tuple[int, str]:
        return self.workspace, self.id

    @property
    def source(self) -> ScopedId:
        return self.workspace, self.scope, self.collection

    @property
    def source_scope(self) -> Scope:
        return scope_at(self.workspace, self.scope)

    @property
    def rate(self) -> Rate | None:
        if not (self.rate_name and self.rate_calls and self.rate_window):
            return None
        return Rate(name=self.rate_name, limit=self.rate_calls, window=self.rate_window)

    def as_of(self, now: int) -> "Webhook":
        return self if live(self, now) else self.without_token()

    def without_token(self) -> "Webhook":
        return replace(self, pause_reason=PauseReason.TOKEN_ENDED.value, issued_by=None, expires_at=None)

    def handed_to(self, heir: Token | None) -> "Webhook":
        return replace(self, expires_at=heir.expires_at if heir else None)

    def gone(self) -> "Webhook":
        return replace(self, pause_reason=self.pause_reason or PauseReason.GONE.value)

    def rotated(self, now: int) -> "Webhook":
        """Every secret of the last day goes on signing, so a repeated rotation cannot drop the one in use."""
        old = self._old_secrets(now) | {self.secret: now + limits.OLD_SECRET_SECONDS * SECOND}
        if len(old) > limits.SECRET_ROTATIONS:
            raise Refusal(
                Code.LIMIT_EXCEEDED, f"A secret can be rotated {limits.SECRET_ROTATIONS} times a day. Try again later."
            )
        return replace(self, secret=_new_secret(), old_secrets=values.encode(old).decode())

    def request_headers(self, item: int, body: bytes, now: int) -> dict[str, str]:
        """Signed as Standard Webhooks specifies."""
        id, timestamp = f"{self.id}_{item}", str(now // SECOND)
        signed = f"{id}.{timestamp}.".encode() + body
        return {
            "content-type": "application/json",
            "user-agent": "Stepstore",
            **values.decode(self.headers),
            "webhook-id": id,
            "webhook-timestamp": timestamp,
            "webhook-signature": " ".join(_signature(each, signed) for each in (self.secret, *self._old_secrets(now))),
        }

    def _old_secrets(self, now: int) -> dict[str, int]:
        return {secret: end for secret, end in values.decode(self.old_secrets).items() if end > now}


def new_webhook(name: str, source: ScopedId, now: int) -> Webhook:
    """It gets its URL and settings from `Changes`."""
    workspace, scope, collection = source
    return Webhook(
        workspace=workspace,
        id=new_id("wh", now),
        name=name,
        scope=scope,
        collection=collection,
        secret=_new_secret(),
        created_at=now,
    )


def _new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _signature(secret: str, signed: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    return "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()


@dataclass
class Changes:
    """What a caller sets, checked. None leaves a setting as it is."""

    url: str | None = None
    headers: Any = None
    paused: bool | None = None
    max_attempts: int | None = None
    concurrency: int | None = None
    rate: Rate | None = None
    remove_rate: bool = False

    def __post_init__(self) -> None:
        if self.url is not None:
            self.url = _check_url(self.url.strip())
        if self.headers is not None:
            self.headers = _check_headers(self.headers)
        if self.max_attempts is not None:
            check_range("maxAttempts", self.max_attempts, 1, limits.WEBHOOK_ATTEMPTS)
        if self.concurrency is not None:
            check_range("concurrency", self.concurrency, 1, limits.WEBHOOK_CONCURRENCY)
        if self.rate and self.remove_rate:
            raise Refusal(Code.BAD_INPUT, "Give rateLimit or removeRateLimit, not both.")

    def applied_to(self, webhook: Webhook, caller: Access) -> Webhook:
        new: dict[str, Any] = {
            "max_attempts": self.max_attempts or webhook.max_attempts,
            "concurrency": self.concurrency or webhook.concurrency,
        }
        if self.url:
            new["url"] = self.url
            if _origin(self.url) != _origin(webhook.url):
                new["headers"] = "{}"  # they hold credentials for the old receiver
        if self.headers is not None:
            new["headers"] = values.encode(self.headers).decode()
        if (rate := self.rate) or self.remove_rate:
            new |= {
                "rate_name": rate and rate.name,
                "rate_calls": rate and rate.limit,
                "rate_window": rate and rate.window,
            }
        if self.paused is not None:
            new["pause_reason"] = (webhook.pause_reason or PauseReason.REQUESTED.value) if self.paused else None
        # Whoever resumes a webhook that lost its token answers for its URL from then on.
        if self.url or (self.paused is False and webhook.pause_reason == PauseReason.TOKEN_ENDED):
            new |= {"issued_by": caller.token, "expires_at": caller.token_expires_at}
        return replace(webhook, **new)


def _check_url(text: str) -> str:
    check_text("The url", text)
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        if url.userinfo:
            raise Refusal(Code.BAD_INPUT, "The url holds a user or password. Give an Authorization header instead.")
        if url.scheme in ("http", "https") and _HOST.fullmatch(url.host) and (url.port is None or 0 < url.port < 2**16):
            return text
    raise Refusal(Code.BAD_INPUT, "The url must start with https:// or http://, and have a valid host and port.")


def _origin(text: str) -> object:
    url = httpx.URL(text)
    return url.scheme, url.raw_host, url.port


def _check_headers(given: Any) -> dict[str, str]:
    if not isinstance(given, dict) or not all(isinstance(text, str) for text in given.values()):
        raise Refusal(Code.BAD_INPUT, 'headers must be an object of strings, such as {"Authorization": "Bearer abc"}.')
    check_range("The number of headers", len(given), 0, limits.NAMED_HEADERS)
    headers = {check_header_name(name): text.strip() for name, text in given.items()}
    if len(headers) < len(given):
        raise Refusal(Code.BAD_INPUT, "Two headers have the same name. Give each once.")
    for name, text in headers.items():
        if name in _OWN_HEADERS:
            raise Refusal(Code.BAD_INPUT, f"Stepstore decides on the header {name} itself. Leave it out.")
        if not (text.isascii() and text.isprintable()):
            raise Refusal(Code.BAD_INPUT, f"The header {name} may hold only printable ASCII, on one line.")
    check_range("The size of the headers in bytes", len(values.encode(headers)), 0, limits.WEBHOOK_HEADER_BYTES)
    return headers


class Outcome(msgspec.Struct, frozen=True, gc=False):
    """How one POST ended."""

    # None if it succeeded. It is shown to admins, and quotes nothing that was sent or received.
    failure: str | None = None
    status: int | None = None
    retry_after: int = 0

    @classmethod
    def of_response(cls, status: int, retry_after: str, now: int) -> "Outcome":
        if 200 <= status < 300:
            return cls()
        hint = " Redirects are not followed." if 300 <= status < 400 else ""
        return cls(f"The receiver answered {status}.{hint}", status, _wait_asked(retry_after, now))

    def retry_delay(self, attempts: int) -> int:
        seconds = _RETRY_SECONDS[min(attempts, len(_RETRY_SECONDS)) - 1] * random.uniform(1 - _JITTER, 1 + _JITTER)
        return max(round(seconds * SECOND), self.retry_after)


def _wait_asked(retry_after: str, now: int) -> int:
    """Retry-After is a number of seconds or a date. Anything else asks for nothing."""
    wait = 0
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
            wait = round(float(retry_after) * SECOND)
        else:
            moment = parsedate_to_datetime(retry_after)
            wait = from_datetime(moment.replace(tzinfo=moment.tzinfo or UTC)) - now
    return max(0, min(wait, limits.RETRY_AFTER_SECONDS * SECOND))


class WebhookState(msgspec.Struct, frozen=True, gc=False):
    """What changes with each delivery. It is apart from the webhook, whose changes wake every node."""

    workspace: int
    id: str
    # JSON: when the lease of each delivery under way ends, by receipt. This holds `concurrency` across nodes.
    leases: str = "{}"
    throttled_until: int = 0
    last_success_at: int | None = None
    last_failure_at: int | None = None
    last_failure: str | None = None

    def running(self, now: int) -> dict[str, int]:
        return {receipt: end for receipt, end in values.decode(self.leases).items() if end > now}

    def with_running(self, leases: dict[str, int]) -> "WebhookState":
        return replace(self, leases=values.encode(leases).decode())

    def after(self, outcome: Outcome, now: int) -> "WebhookState":
        if outcome.failure is None:
            return replace(self, last_success_at=now)
        # Too Many Requests is about the receiver, not the item, so the other items wait as well.
        asked = now + outcome.retry_after if outcome.status == httpx.codes.TOO_MANY_REQUESTS else 0
        return replace(
            self, throttled_until=max(self.throttled_until, asked), last_failure_at=now, last_failure=outcome.failure
        )


class WebhookView(msgspec.Struct, frozen=True, gc=False):
    """A webhook as admins see it: never with its secrets, or the text of its headers."""

    id: str
    name: str
    url: str
    scope: Scope
    collection_name: str
    header_names: list[str]
    max_attempts: int
    concurrency: int
    rate_limit: Rate | None
    paused: bool
    pause_reason: PauseReason | None
    throttled_until: int | None
    issued_by: str | None
    created_at: int
    last_success_at: int | None
    last_failure_at: int | None
    last_failure: str | None

    @classmethod
    def of(cls, stored: Webhook, state: WebhookState, now: int) -> "WebhookView":
        webhook = stored.as_of(now)
        return cls(
            id=webhook.id,
            name=webhook.name,
            url=webhook.url,
            scope=webhook.source_scope,
            collection_name=webhook.collection,
            header_names=list(values.decode(webhook.headers)),
            max_attempts=webhook.max_attempts,
            concurrency=webhook.concurrency,
            rate_limit=webhook.rate,
            paused=webhook.pause_reason is not None,
            pause_reason=PauseReason(webhook.pause_reason) if webhook.pause_reason else None,
            throttled_until=state.throttled_until if state.throttled_until > now else None,
            issued_by=webhook.issued_by,
            created_at=webhook.created_at,
            last_success_at=state.last_success_at,
            last_failure_at=state.last_failure_at,
            last_failure=state.last_failure,
        )


class IssuedWebhook(msgspec.Struct, frozen=True):
    webhook: WebhookView
    secret: str


def not_found() -> Refusal:
    return Refusal(Code.WEBHOOK_NOT_FOUND, "There is no webhook with that id. The query `webhooks` lists them.")
