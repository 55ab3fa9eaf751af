"""Asks the suppliers before a build, and offers them its result."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from attrs import field, frozen
from attrs.validators import instance_of

from inward._declarations import Supplier
from inward._errors import InwardError, describe, expect
from inward._support.logs import logger
from inward.documents import Document
from inward.internalize._build import BuildRequest, finish_adapter
from inward.internalize._layout import delete
from inward.internalize._records import FETCH, ProvenanceEntry
from inward.internalize._runtime import Artifact
from inward.storage import canonical_json, make_folder


def _as_json(report: dict[str, Any] | None) -> dict[str, Any] | None:
    return None if report is None else dict(json.loads(canonical_json(report)))


@frozen
class Fetched:
    """What a supplier's `fetch` gives: who made the adapter, and what its build reported.

    Pass on the `needs_source_hash` of the artifact that it came from, as `source_hash`.
    """

    maker: str = field(validator=instance_of(str))
    report: dict[str, Any] | None = field(default=None, converter=_as_json, kw_only=True)
    source_hash: str | None = field(default=None, kw_only=True)


class Supply:
    """For one build. A supplier's failure costs a line in `warnings`."""

    def __init__(
        self, suppliers: Sequence[Supplier], request: BuildRequest, document: Document
    ) -> None:
        self._suppliers, self._request, self._document = suppliers, request, document
        self.warnings: list[str] = []

    def fetch(self) -> tuple[Fetched, ProvenanceEntry] | None:
        request = self._request
        for supplier in self._suppliers:
            with self._tolerating(supplier, "Nothing was fetched"):
                if (found := supplier.fetch(request)) is not None:
                    self._check_source(expect(found, Fetched))
                    finish_adapter(f"supplier {supplier.name}", request)
                    return found, ProvenanceEntry(
                        op=FETCH,
                        timestamp=request.context.now,
                        actor=f"{supplier.name}:{found.maker}",
                        inputs_hash=request.content_key,
                    )
            for leftover in (request.adapter, request.extras, request.scratch):
                delete(leftover)
            make_folder(request.extras)
            make_folder(request.scratch)
        return None

    def offer(self, artifact: Callable[[], Artifact]) -> None:
        for supplier in self._suppliers:
            with self._tolerating(supplier, "It was not passed on"):
                if supplier.offer and (remark := supplier.offer(artifact(), self._request)):
                    self.warnings.append(str(remark))

    def _check_source(self, found: Fetched) -> None:
        if found.source_hash and found.source_hash != self._document.hash:
            raise InwardError(
                "Its copy was built from a file with the same text, but other bytes.", recovery=""
            )

    @contextmanager
    def _tolerating(self, supplier: Supplier, outcome: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the build needs no supplier
            logger().warning("The supplier %s failed", supplier.name, exc_info=True)
            advice = getattr(error, "recovery", "")
            self.warnings.append(f"{outcome} ({supplier.name}): {describe(error)} {advice}".strip())
