"""Builds every part ahead of time."""

import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from shutil import disk_usage
from statistics import fmean
from typing import Any

from attrs import frozen

import inward
from inward import internalize
from inward_ask._choosing import Recipe
from inward_ask._loaded.runtimes import Runtimes
from inward_ask.collections._catalog import recipe_for, remember
from inward_ask.collections._definition import Collection, CollectionError, part_path
from inward_ask.collections._index import Index, Part
from inward_ask.collections._indexing import with_index
from inward_ask.collections._parts import cut_for_good, part_with, read_to_fit


@frozen(kw_only=True)
class Estimate:
    """What is left to build, scaled from the first part that had to be."""

    parts: int
    seconds: float
    size_bytes: int


@frozen(kw_only=True)
class BuildResult:
    """Of its `parts`, `built` were built now, `fetched` came from a supplier, and `reused` were
    whole already.
    """

    name: str
    parts: int
    built: int
    reused: int
    size_bytes: int
    seconds: float
    estimate: Estimate | None
    fetched: int = 0
    warnings: tuple[str, ...] = ()


def build(
    kernel: inward.Kernel,
    collection: Collection,
    *,
    profile: str | None = None,
    model: str | None = None,
    params: Mapping[str, Any] | None = None,
    on_estimate: Callable[[Estimate], bool] = lambda _estimate: True,
    progress: inward.Progress = inward.no_progress,
) -> BuildResult:
    """Make each part's artifact. It goes on after the estimate only if `on_estimate` says so.

    Each part is whole once it is built, so after an interruption another call does just the rest.
    Raises `CollectionError` if the parts would not fit the store or the disk.
    """
    started = time.perf_counter()
    recipe = recipe_for(
        kernel, collection, profile=profile, model=model, params=params, progress=progress
    )

    def keep_recipe() -> None:
        if profile or model or params:  # or the next question would pass all these parts by
            remember(kernel, collection, recipe)

    def confirm(estimate: Estimate) -> bool:
        if goes_on := on_estimate(estimate):
            keep_recipe()
        return goes_on

    with Runtimes(kernel, one_caller=True) as runtimes:
        runtimes.expect(recipe, 2 * collection.part_bytes)
        builder = _Builder(kernel, collection, recipe, runtimes, confirm, progress)
        while not builder.run():
            pass
    if not builder.estimate:  # every part was there
        keep_recipe()
    return BuildResult(
        name=collection.name,
        parts=builder.parts,
        built=builder.built,
        reused=max(0, len(builder.sizes) - builder.built - builder.fetched),
        fetched=builder.fetched,
        warnings=tuple(builder.warnings),
        size_bytes=sum(builder.sizes.values()),
        seconds=round(time.perf_counter() - started, 2),
        estimate=builder.estimate,
    )


class _Builder:
    def __init__(
        self,
        kernel: inward.Kernel,
        collection: Collection,
        recipe: Recipe,
        runtimes: Runtimes,
        on_estimate: Callable[[Estimate], bool],
        progress: inward.Progress,
    ) -> None:
        self._kernel, self._collection, self._recipe = kernel, collection, recipe
        self._runtimes, self._on_estimate, self._progress = runtimes, on_estimate, progress
        self._reading_since: float | None = None
        self.parts = self.built = self.fetched = 0
        self.warnings: dict[str, None] = {}  # in order, and each once
        self.sizes: dict[str, int] = {}
        self.estimate: Estimate | None = None

    def run(self) -> bool:
        """One pass. Says whether it was the last, which it is not if the parts changed under it."""
        inventory = with_index(
            self._kernel, self._collection, Index.inventory, progress=self._progress
        )
        self.parts, mean = len(inventory), fmean(inventory.values() or [0])
        self.sizes = {digest: n for digest, n in self.sizes.items() if digest in inventory}
        # An average part first: each has a fixed cost too, so only that one scales truly.
        for digest in sorted(
            inventory.keys() - self.sizes, key=lambda d: (abs(inventory[d] - mean), d)
        ):
            label, started = f"Building {self._collection.name}", time.perf_counter()
            self._progress(label, len(self.sizes), self.parts, unit="parts")
            if not (part := part_with(self._kernel, self._collection, digest)):
                return False
            piece, size = self._make(part)
            if piece is part:
                self.sizes[digest] = size
            if self.built and not self.estimate:
                seconds = time.perf_counter() - (self._reading_since or started)
                sample = len(piece.text.encode())
                self.estimate = self._estimate(inventory, seconds / sample, size / sample)
                if not self._on_estimate(self.estimate):
                    break
                self._check_room(sum(inventory.values()) * size // sample)
            if piece is not part:  # only now, since an estimate decides nothing
                cut_for_good(self._kernel, self._collection, part)
                return False
        return True

    def _make(self, part: Part) -> tuple[Part, int]:
        """The part, or the first piece of it that fits the window; and its adapter's size."""
        shown = inward.no_progress if self.estimate else self._watch
        runtime = partial(self._runtimes.for_build, self._recipe)
        piece, made = read_to_fit(self._kernel, self._recipe, part, runtime, shown)
        self.warnings |= dict.fromkeys(made.warnings)
        if made.fetched:
            self.fetched += 1
        elif not made.cache_hit:
            self.built += 1
        return piece, Path(made.artifact_path, made.manifest.adapter_path).stat().st_size

    def _watch(
        self, label: str, done: int = 0, total: int | None = None, *, unit: str = ""
    ) -> None:
        """Loading the model is paid only once, so the time counts from the first token."""
        if unit == "tokens" and not self._reading_since:
            self._reading_since = time.perf_counter()
        self._progress(label, done, total, unit=unit)

    def _estimate(self, inventory: dict[str, int], seconds: float, size: float) -> Estimate:
        made_by = self._recipe.profile.name, self._recipe.model.name
        there = {
            os.path.basename(artifact.source_path or "")
            for artifact in internalize.list_artifacts(self._kernel)
            if (artifact.internalizer_profile, artifact.base_model_id) == made_by
        }
        left = [n for d, n in inventory.items() if part_path(self._kernel, d).name not in there]
        return Estimate(
            parts=len(left), seconds=round(sum(left) * seconds, 1), size_bytes=int(sum(left) * size)
        )

    def _check_room(self, total: int) -> None:
        cap, free = internalize.max_store_size(self._kernel), disk_usage(self._kernel.home).free
        if cap is not None and total > cap:
            lack = f"the store keeps at most {cap:,}, by max_size in [internalize] in config.toml"
        elif self.estimate and self.estimate.size_bytes > free:
            lack = f"the disk has {free:,} free"
        else:
            return
        raise CollectionError(
            f"All of {self._collection.name} would take about {total:,} bytes, but {lack}.",
            recovery="Make room; or just ask, since each part is built when it is first needed.",
            code="E_NO_ROOM",
        )
