"""What gc takes beside artifacts: what the plugins' sweepers name, and needless cached texts."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from inward._declarations import Sweeper
from inward._errors import describe
from inward._kernel import Kernel
from inward._loader import Plugin
from inward.documents._cache import texts_of_other_files
from inward.internalize._layout import Layout, delete
from inward.internalize._survey import size_of


class Leftovers:
    """`sizes` has each path that was swept, with its bytes. A failure costs only its sweeper."""

    def __init__(self, kernel: Kernel, *, dry_run: bool) -> None:
        self._kernel, self._dry_run, self._home = kernel, dry_run, Layout(kernel.home).real_home
        self._sweepers = kernel.providers(Sweeper)
        self.sizes: dict[Path, int] = {}

    def sweep(self) -> None:
        for sweeper, plugin in self._sweepers:
            with self._reporting(sweeper, plugin):
                for path in sweeper.sweep(self._kernel.context(), self._dry_run):
                    self._take(path)

    def sweep_texts(self, sources: Iterable[Path]) -> None:
        """A text stays while its file is one of these, or one that a plugin holds."""
        files = list(sources)
        for sweeper, plugin in self._sweepers:
            with self._reporting(sweeper, plugin):
                files += map(Path, sweeper.holds(self._kernel.context()) if sweeper.holds else ())
        for path in texts_of_other_files(self._kernel.home, files):
            self._take(path)

    def covers(self, source: str | None) -> bool:
        """Whether an artifact's source was swept, by itself or with a folder."""
        path = Path(source or "")
        return not self.sizes.keys().isdisjoint((path, *path.parents))

    def _take(self, given: Path) -> None:
        path = Path(os.path.realpath(given.parent), given.name)
        if not os.path.normpath(path).startswith(self._home):
            raise ValueError(f"{given} is not in the home")
        size = 0
        if os.path.lexists(path):
            size = (
                size_of(path) if path.is_dir() and not path.is_symlink() else path.lstat().st_size
            )
        self.sizes.setdefault(path, size)
        if not self._dry_run:
            delete(path)

    @contextmanager
    def _reporting(self, sweeper: Sweeper, plugin: Plugin) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it is told as a plugin's problem
            self._kernel.report(plugin, f"sweeper {sweeper.name}: {describe(error)}")
