"""The shared place, through obstore: a folder, or S3, Google Cloud Storage or Azure.

An object is `v1/AB/FIRST/SECOND.SIGNER`, after the halves of its content key. So one listing of a
small folder finds every signer's copy, and tells another build's copy from none at all.
"""

import io
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

import inward
from inward_share._settings import Settings

T = TypeVar("T")

_NAME = re.compile(r"v1/[0-9a-f]{2}/([0-9a-f]{32})/([0-9a-f]{32})\.([0-9a-f]{64})")
_PART_BYTES = 8 << 20
_PARTS_AT_ONCE = 3
_UPLOAD_PATIENCE = 6  # times the timeout, since a whole part must arrive before the next begins
_LEAST_CHUNK = 1 << 16  # nothing is heard of a download until so much has come
_HASHED_IN_A_SECOND = 50 << 20  # some servers, such as rclone, hash an object before they answer
# obstore counts `retry_timeout` from a request's start, also for a download that is cut late.
_RETRIES = {
    "max_retries": 4,
    "retry_timeout": timedelta(hours=1),
    "backoff": {
        "init_backoff": timedelta(seconds=0.5),
        "max_backoff": timedelta(seconds=2),
        "base": 2,
    },
}
_ERROR_CODE = re.compile(r"<Code>(\w+)</Code>")


class StoreError(inward.InwardError):
    code = "E_SHARE_STORE"


class Stored(NamedTuple):
    key: str
    signer: str
    size_bytes: int
    pushed_at: datetime


class Store:
    """Every method raises `StoreError` if the store fails, or is silent for too long."""

    def __init__(self, kernel: inward.Kernel) -> None:
        self._settings = kernel.settings("share", Settings)
        if not (url := self._settings.url):
            raise inward.InwardError(
                "No store is set.",
                recovery='Set url in [share] in config.toml, to a folder or "s3://BUCKET/PREFIX".',
                code="E_CONFIG",
            )
        if url.startswith("file://"):
            url = url2pathname(urlsplit(url).path)
        self._folder = None if "://" in url else kernel.home / Path(url).expanduser()
        self._url, self._home = url, kernel.home
        self.name = str(self._folder or re.sub(r"//[^/]*@|\?.*", "", url))
        self._heard_at = time.monotonic()

    def prepare(self) -> None:
        """Make the folder, but not its parents: those may be a drive that is not mounted."""
        if folder := self._folder:
            self._patiently(lambda: folder.mkdir(exist_ok=True))

    def related(self, key: str) -> list[Stored]:
        """What there is of this key's text, model and profile. It takes one request."""
        return self._list(f"v1/{key[:2]}/{key[:32]}/")

    def everything(self) -> list[Stored]:
        return self._list("v1/")

    def open(self, stored: Stored) -> IO[bytes]:
        path = _path(stored.key, stored.signer)
        patience = 1 + stored.size_bytes / _HASHED_IN_A_SECOND / self._settings.timeout_seconds
        chunks = self._patiently(
            lambda: iter(self._client.get(path).stream(_LEAST_CHUNK)), patience
        )
        return io.BufferedReader(_Download(lambda: self._patiently(lambda: next(chunks, b""))))

    def put(self, key: str, signer: str, chunks: Iterator[bytes]) -> None:
        """The object appears whole or not at all."""
        failures: list[Exception] = []

        def heard() -> Iterator[bytes]:
            try:
                for chunk in chunks:
                    self._heard_at = time.monotonic()
                    yield chunk
            except Exception as error:  # obstore would pass it on as its own
                failures.append(error)
                raise

        options = {"chunk_size": _PART_BYTES, "max_concurrency": _PARTS_AT_ONCE}
        try:
            self._patiently(
                lambda: self._client.put(_path(key, signer), heard(), **options), _UPLOAD_PATIENCE
            )
        except StoreError:
            if failures:
                raise failures[0] from None
            raise

    def delete(self, stored: Stored) -> None:
        self._patiently(lambda: self._client.delete(_path(stored.key, stored.signer)))

    def _list(self, prefix: str) -> list[Stored]:
        def listing() -> Iterator[Stored]:
            for page in self._client.list(prefix, chunk_size=1000):
                self._heard_at = time.monotonic()
                for item in page:
                    if name := _NAME.fullmatch(item["path"]):
                        yield Stored(
                            name[1] + name[2], name[3], item["size"], item["last_modified"]
                        )

        return self._patiently(lambda: sorted(listing()))

    @cached_property
    def _client(self) -> Any:
        from obstore.store import LocalStore, from_url

        if self._folder:
            if not self._folder.is_dir():
                raise FileNotFoundError("there is no such folder, which the first push would make")
            return LocalStore(self._folder)
        options = self._settings.options
        variables = (value for name, value in os.environ.items() if name.startswith("AWS_ENDPOINT"))
        is_plain = any(str(v).startswith("http://") for v in (*options.values(), *variables))
        own = dict(self._settings.client_options)
        if file := own.get("root_certificate"):
            own["root_certificate"] = (self._home / Path(file).expanduser()).read_bytes()
        store: Any = from_url
        return store(
            self._url,
            # Its own timeout would bound a whole download, where ours bounds only a silence.
            client_options={"allow_http": is_plain, "timeout": timedelta(days=1)} | own,
            retry_config=_RETRIES,
            **options,
        )

    def _patiently(self, work: Callable[[], T], patience: float = 1) -> T:
        """On a thread that can be left behind, since a dead mount blocks whoever touches it."""
        result = Future[T]()

        def run() -> None:
            try:
                result.set_result(work())
            except BaseException as error:  # noqa: BLE001 - a panic in obstore is no Exception
                result.set_exception(error)

        seconds = self._settings.timeout_seconds * patience
        self._heard_at = time.monotonic()
        threading.Thread(target=run, daemon=True).start()
        while not result.done() and (left := self._heard_at + seconds - time.monotonic()) > 0:
            wait([result], left)
        if not result.done():
            raise self._failure(f"it was silent for {seconds:g} s")
        if error := result.exception():
            why, code = str(error).partition("\n")[0][:300], _ERROR_CODE.search(str(error))
            raise self._failure(f"{code[1]}: {why}" if code else why) from error
        return result.result()

    def _failure(self, why: str) -> StoreError:
        has_profile = "AWS_PROFILE" in os.environ and not self._folder
        profile = " AWS_PROFILE is not read." if has_profile else ""
        return StoreError(
            f"The store {self.name} failed: {why.rstrip('.')}.",
            recovery=f"Check [share] in config.toml, and your credentials.{profile}",
        )


class _Download(io.RawIOBase):
    def __init__(self, next_chunk: Callable[[], Any]) -> None:
        self._next_chunk, self._rest = next_chunk, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(self._next_chunk())
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def health(context: inward.Context) -> inward.Health | None:
    """Whether the store can be listed."""
    settings = context.kernel.settings("share", Settings)
    if not settings.url:
        return None
    store = Store(context.kernel)
    try:
        store.related("0" * 64)
    except StoreError as error:
        return inward.Health("warning", error.message, recovery=error.recovery)
    return inward.Health(
        "ok", store.name + (", pushed to after each build" if settings.push else "")
    )


def _path(key: str, signer: str) -> str:
    return f"v1/{key[:2]}/{key[:32]}/{key[32:]}.{signer}"
