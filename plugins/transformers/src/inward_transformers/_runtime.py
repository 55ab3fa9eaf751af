"""The runtime of both profiles."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import inward
from inward.internalize import Artifact, BuildRequest, Runtime
from inward_transformers import _adapter
from inward_transformers._engine import Engine, Network
from inward_transformers._mount import KvMount


class KvRuntime:
    """Loads the weights at the first mount, since the artifact says in which number format."""

    def __init__(self, engine: Engine, mount: Callable[[Engine, Network, Path], KvMount]) -> None:
        self.engine, self._mount = engine, mount
        self.window = engine.window

    def count_tokens(self, text: str) -> int:
        return self.engine.prompter.count(text)

    @contextmanager
    def mount(self, artifact: Artifact) -> Iterator[KvMount]:
        network = self.engine.network(artifact.params["dtype"])
        yield self._mount(self.engine, network, artifact.adapter)


@contextmanager
def load(model: inward.Model) -> Iterator[Runtime]:
    yield KvRuntime(Engine(model), _mount_exact)


def engine_for(request: BuildRequest) -> Engine:
    """That of the caller's runtime, or else one for this build."""
    runtime = request.runtime
    return runtime.engine if isinstance(runtime, KvRuntime) else Engine(request.model)


def _mount_exact(engine: Engine, network: Network, adapter: Path) -> KvMount:
    return KvMount(engine, network, _adapter.read(adapter, engine.device))
