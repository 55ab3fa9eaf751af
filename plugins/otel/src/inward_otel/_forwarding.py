"""Passes the command's exports on to the endpoint that the user had set."""

import queue
import threading
import time

from inward_otel._endpoint import Endpoint
from inward_otel._sending import NotTakenError, send

_MAX_WAITING_BYTES = 64 << 20
_PAUSES = 0.5, 2, 5  # before each further try
_LONGEST_PAUSE = 60
_SEND_SECONDS = 10
_CLOSING_SECONDS = 10


class Forwarder:
    """Sends in the background, so that a slow endpoint delays neither the command nor its calls."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._waiting = queue.SimpleQueue[bytes | None]()
        self._is_closing = threading.Event()
        self._offered_bytes = self._done_bytes = 0
        self._failure: str | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def offer(self, export: bytes) -> bool:
        """Says whether there was room for it."""
        if self._offered_bytes - self._done_bytes > _MAX_WAITING_BYTES:
            return False
        self._offered_bytes += len(export)
        self._waiting.put(export)
        return True

    def close(self) -> str | None:
        """Send what is left. Gives a sentence if something was lost."""
        self._is_closing.set()
        self._waiting.put(None)
        self._thread.join(_CLOSING_SECONDS)
        why = "it is too slow" if self._thread.is_alive() else self._failure
        return why and f"Some spans did not reach {self._endpoint.label}: {why}."

    def _work(self) -> None:
        for export in iter(self._waiting.get, None):
            self._deliver(export)
            self._done_bytes += len(export)

    def _deliver(self, export: bytes) -> None:
        for pause in (*_PAUSES, None):
            is_last = pause is None or self._is_closing.is_set()
            try:
                return send(self._endpoint, export, seconds=_SEND_SECONDS)
            except OSError as error:
                refusal = error if isinstance(error, NotTakenError) else None
                if is_last or (refusal and not refusal.may_retry):
                    self._failure = str(error)
                    return None
            if refusal and refusal.after:
                time.sleep(min(refusal.after, _LONGEST_PAUSE))
            else:
                self._is_closing.wait(pause)
        return None
