"""A small client for the Trix API."""

import os
import re
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
import tenacity

from backlore.errors import BackloreError
from backlore.home import Home
from backlore.logs import API, log
from backlore.model.urls import is_loopback
from backlore.policy.redaction import Redactor

DEFAULT_BASE_URL = "https://api.trixdb.com"
_ATTEMPTS = 7
_LONGEST_WAIT = 300
_PAGE = 100
_BACK_OFF = tenacity.wait_exponential(multiplier=0.25) + tenacity.wait_random(0, 0.1)


class RejectedError(BackloreError):
    """The service will not take this request, but may take others."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class UnavailableError(BackloreError, ConnectionError):
    """The service cannot be used now. Trying again later may help."""


@dataclass(frozen=True)
class Account:
    base_url: str  # ends in /v1
    key: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Account":
        key = os.environ.get("TRIX_API_KEY", "").strip()
        if not re.fullmatch("[!-~]*", key):
            raise BackloreError("TRIX_API_KEY holds a space or a character that no key has")
        return cls(_checked_url(os.environ.get("TRIX_BASE_URL", "").strip() or DEFAULT_BASE_URL), key)

    @property
    def target(self) -> str:
        """Names the ledger. Another key may be another account, so it must not inherit this one's progress."""
        return f"{self.base_url}#{blake2b(self.key.encode(), digest_size=4).hexdigest()}"


@dataclass(frozen=True)
class Copy:
    """A memory as the service holds it."""

    id: str
    tags: list[str]
    content: str
    metadata: dict[str, Any]

    @classmethod
    def of(cls, answer: dict[str, Any]) -> "Copy":
        return cls(answer["id"], answer.get("tags") or [], answer.get("content") or "", answer.get("metadata") or {})


class Trix:
    def __init__(self, home: Home, account: Account) -> None:
        if not account.key:
            raise BackloreError("TRIX_API_KEY is not set")
        self._home, self._account = home, account
        self._space_ids: dict[str, str] = {}
        self.repeated = False  # whether the last request was sent more than once
        self._http = httpx.Client(
            base_url=account.base_url,
            headers={"Authorization": f"Bearer {account.key}", "Accept": "application/json", "X-API-Version": "v1"},
            timeout=30,
            trust_env=account.base_url.startswith("https:"),  # a proxy would see plain HTTP, key included
        )

    def close(self) -> None:
        self._http.close()

    def check_key(self) -> None:
        self._page({"limit": 1})

    def longest_content(self) -> int | None:
        # Where the route is missing, the service reads `config` as an id and answers 400.
        limit = self._unless((400, 404, 422), "GET", "/memories/config").get("max_content_length")
        return limit if isinstance(limit, int) and limit > 0 else None

    def tagged(self, tag: str) -> list[Copy]:
        found: dict[str, Copy] = {}
        offset = 0
        while True:
            page = self._page({"tags": tag, "limit": _PAGE, "offset": offset})
            # What is found may be deleted next, so the service's filter is not taken on trust.
            new = {each.id: each for each in page if tag in each.tags and each.id not in found}
            if not new:
                return list(found.values())
            found |= new
            offset += len(page)

    def create(self, payload: dict[str, Any], operation: str) -> Copy | None:
        """None when the answer is not a new memory, as when the service points to one that it has."""
        answer = self._send("POST", "/memories", json=payload, headers={"Idempotency-Key": operation})
        return Copy.of(answer) if "id" in answer and not answer.get("duplicate") else None

    def delete(self, remote_id: str) -> None:
        self._unless((404,), "DELETE", f"/memories/{quote(remote_id, safe='')}")

    def space_id(self, name: str) -> str:
        """Of the space with this name, which is created if need be."""
        if name not in self._space_ids:
            slug, once = _slug(name), {"Idempotency-Key": os.urandom(16).hex()}
            space = (
                self._unless((404,), "GET", f"/spaces/{slug}")
                or self._unless((409,), "POST", "/spaces", json={"name": name, "slug": slug}, headers=once)
                or self._send("GET", f"/spaces/{slug}")
            )
            if "id" not in space:
                raise self._unexpected()
            self._space_ids[name] = space["id"]
        return self._space_ids[name]

    def _page(self, query: dict[str, Any]) -> list[Copy]:
        page = self._send("GET", "/memories", params=query).get("data")
        if not isinstance(page, list) or not all(isinstance(each, dict) and "id" in each for each in page):
            raise self._unexpected()
        return list(map(Copy.of, page))

    def _unless(self, statuses: tuple[int, ...], method: str, path: str, **options: Any) -> dict[str, Any]:
        try:
            return self._send(method, path, **options)
        except RejectedError as error:
            if error.status not in statuses:
                raise
            return {}

    def _send(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(httpx.RequestError) | tenacity.retry_if_result(_may_pass),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=_wait,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            response = retrying(self._attempt, method, path, options)
        except httpx.RequestError as error:
            reason = self._safe(str(error) or type(error).__name__)
            raise UnavailableError(f"cannot reach {self._account.base_url}: {reason}") from None
        self.repeated = retrying.statistics["attempt_number"] > 1
        status, body = response.status_code, _body(response)
        if response.is_success:
            return body
        told = body.get("message") or body.get("error") or response.reason_phrase
        answer = f"{status} {self._safe(str(told.get('message') if isinstance(told, dict) else told))}"
        if status == 401:
            raise BackloreError(f"Trix refused the key in TRIX_API_KEY ({answer})")
        if status == 403 and method != "GET":
            what = "delete this copy, which may be protected" if method == "DELETE" else "take this memory"
            raise RejectedError(f"Trix would not {what} ({answer})", status)
        if status in (402, 403):
            raise BackloreError(f"Trix does not let this key do that; check its rights and quota ({answer})")
        if status == 429:
            raise UnavailableError(f"Trix is limiting requests; push again later ({answer})")
        if status < 400:
            raise self._unexpected()
        raise RejectedError(f"Trix answered {answer}", status)

    def _attempt(self, method: str, path: str, options: dict[str, Any]) -> httpx.Response:
        try:
            response = self._http.request(method, path, **options)
        except httpx.RequestError as error:
            log(self._home, API, f"{method} {path} {type(error).__name__}")
            raise
        log(self._home, API, self._safe(f"{method} {path} {response.status_code}"))
        return response

    def _safe(self, text: str) -> str:
        """A service may repeat the key in its answer."""
        return Redactor()(text.replace(self._account.key, "[key]"))[:200]

    def _unexpected(self) -> BackloreError:
        return BackloreError(f"{self._account.base_url} does not answer as the Trix API does; check TRIX_BASE_URL")


def _checked_url(given: str) -> str:
    try:
        url = urlsplit(given)
        valid = url.hostname and url.port != 0 and httpx.URL(given) and url.scheme in ("http", "https")
    except (ValueError, httpx.InvalidURL):
        valid = False
    if not valid or "@" in url.netloc or url.query or url.fragment:
        raise BackloreError(f"TRIX_BASE_URL must be a plain address such as {DEFAULT_BASE_URL}")
    if url.scheme == "http" and not is_loopback(url.hostname or ""):
        raise BackloreError("TRIX_BASE_URL must use https, unless it is on this machine")
    return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/').removesuffix('/v1')}/v1"


def _slug(name: str) -> str:
    words = re.findall("[a-z0-9]+", name.lower())
    return "-".join(words if words and name.isascii() else [*words, blake2b(name.encode(), digest_size=4).hexdigest()])


def _body(response: httpx.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _asked_wait(response: httpx.Response) -> float | None:
    seconds = re.fullmatch(r"\d+(\.\d+)?", response.headers.get("Retry-After", ""))
    return float(seconds[0]) if seconds else None


def _may_pass(response: httpx.Response) -> bool:
    passing = response.status_code in (408, 429) or response.is_server_error
    return passing and (_asked_wait(response) or 0) <= _LONGEST_WAIT


def _wait(state: tenacity.RetryCallState) -> float:
    asked = _asked_wait(state.outcome.result()) if state.outcome and not state.outcome.failed else None
    return _BACK_OFF(state) if asked is None else asked
