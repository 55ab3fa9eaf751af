"""The runtime of both profiles."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import inward
from inward.internalize import Artifact, Runtime
from inward_transformers import _adapter
from inward_transformers._engine import Engine, Network
from inward_transformers._mount import KvMount


class KvRuntime:
    """Loads the weights at the first mount, since the artifact says in which number format."""

    def __init__(self, engine: Engine, mount: Callable[[Engine, Network, Path], KvMount]) -> None:
        self._engine, self._mount = engine, mount
        self.window = engine.window

    def count_tokens(self, text: str) -> int:
        return self._engine.prompter.count(text)

    @contextmanager
    def mount(self, artifact: Artifact) -> Iterator[KvMount]:
        network = self._engine.network(artifact.params["dtype"])
        yield self._mount(self._engine, network, artifact.adapter)


@contextmanager
def load(model: inward.Model) -> Iterator[Runtime]:
    yield KvRuntime(Engine.of(model), _mount_exact)


def _mount_exact(engine: Engine, network: Network, adapter: Path) -> KvMount:
    return KvMount(engine, network, _adapter.read(adapter, engine.device))
