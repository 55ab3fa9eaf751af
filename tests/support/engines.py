"""llama.cpp's engine by itself, without inward's pipeline."""

from contextlib import closing, contextmanager

from inward import internalize
from inward_llamacpp._binding import bind
from inward_llamacpp._runtime import LlamaRuntime


@contextmanager
def running(kernel, name, **params):
    model = internalize.resolve_model(kernel, name)
    with closing(LlamaRuntime(kernel, model, is_shared=False)) as runtime:
        yield runtime.engine(bind(kernel, model, params))
