"""Asks the suppliers before a build, and offers them its result."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from attrs import field, frozen
from attrs.validators import instance_of

from inward._declarations import Supplier
from inward._errors import describe, expect
from inward._support.logs import logger
from inward.internalize._build import BuildRequest, finish_adapter
from inward.internalize._layout import delete
from inward.internalize._records import FETCH, ProvenanceEntry
from inward.internalize._runtime import Artifact
from inward.storage import canonical_json, make_folder


def _as_json(report: dict[str, Any] | None) -> dict[str, Any] | None:
    return None if report is None else dict(json.loads(canonical_json(report)))


@frozen
class Fetched:
    """What a supplier's `fetch` gives: who made the adapter, and what its build reported."""

    maker: str = field(validator=instance_of(str))
    report: dict[str, Any] | None = field(default=None, converter=_as_json, kw_only=True)


class Supply:
    """For one build. A supplier's failure costs a line in `warnings`."""

    def __init__(self, suppliers: Sequence[Supplier], request: BuildRequest) -> None:
        self._suppliers, self._request = suppliers, request
        self.warnings: list[str] = []

    def fetch(self) -> tuple[Fetched, ProvenanceEntry] | None:
        request = self._request
        for supplier in self._suppliers:
            with self._tolerating(supplier, "Nothing was fetched"):
                if (found := supplier.fetch(request)) is not None:
                    finish_adapter(f"supplier {supplier.name}", request)
                    return found, ProvenanceEntry(
                        op=FETCH,
                        timestamp=request.context.now,
                        actor=f"{supplier.name}:{expect(found, Fetched).maker}",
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

    @contextmanager
    def _tolerating(self, supplier: Supplier, outcome: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the build needs no supplier
            logger().warning("The supplier %s failed", supplier.name, exc_info=True)
            advice = getattr(error, "recovery", "")
            self.warnings.append(f"{outcome} ({supplier.name}): {describe(error)} {advice}".strip())
