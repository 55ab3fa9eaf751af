"""The contracts of the other kinds. Each is tried once, on a scratch home."""

import json
import os
import subprocess
import sys
from argparse import Action, ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from attrs import evolve

import inward
from inward import internalize
from inward.documents import DocumentText, Reading
from inward.runs import Run
from inward_devkit._findings import Finding, require, trying
from inward_devkit._profiles import DOCUMENT
from inward_devkit._providers import AnyProvider, consulting
from inward_devkit._scratch import scratch_kernel

_COMMAND_SECONDS = 4
_MISTAKES = (
    AttributeError,
    ModuleNotFoundError,
    NameError,
    RuntimeError,
    TypeError,
    ZeroDivisionError,
)
_BLAMING_CODES = ("E_PLUGIN", "E_INTERNAL")


def check_other(kernel: inward.Kernel, provider: AnyProvider, folder: Path) -> Finding:
    """A kind that another plugin has added knows its own trial."""
    declaration = provider.declaration
    folder.mkdir()
    (folder / "ferry.txt").write_text(DOCUMENT, encoding="utf-8")
    if isinstance(declaration, inward.TierResolver):
        return consulting(
            "gives a mount point or nothing", kernel, provider, partial(_tier, kernel)
        )
    scratch = scratch_kernel(kernel, folder / "home")
    name = declaration.name
    for kind, (rule, trial) in _TRIALS.items():
        if isinstance(declaration, kind):
            return trying(rule, name, partial(trial, declaration, scratch, folder))
    rule = f"works as a {declaration.kind}"
    finding = trying(rule, declaration.name, lambda: declaration.try_out(scratch.context()) or "")
    is_tried = finding.detail or finding.state == "failed"
    return finding if is_tried else evolve(finding, state="skipped", detail="its kind has no trial")


def _tier(kernel: inward.Kernel, resolver: inward.TierResolver) -> str:
    for path in (Path.cwd(), Path.home(), kernel.home / "not there"):
        found = resolver.resolve(path, kernel.context())
        require(isinstance(found, Path | None), f"{found!r:.60} is no Path")
    return "asked about three paths"


def _reader(reader: inward.DocumentReader, _kernel: inward.Kernel, folder: Path) -> str:
    """Only its author has a good file. A reader may raise for a bad one, but not by mistake."""
    sample = folder / f"sample{''.join(reader.suffixes[:1])}"
    sample.write_bytes((reader.signature or b"") + DOCUMENT.encode())
    options: dict[str, object] = {"encoding": None} if reader.takes_encoding else {}
    if reader.takes_reading:
        options["reading"] = Reading()
    try:
        found = reader.read(sample, **options)
    except Exception as error:  # each library has its own way to refuse a file
        if type(error) in _MISTAKES:
            raise
        return f"refuses a made-up file ({type(error).__name__})"
    require(isinstance(found, str | DocumentText), f"{found!r:.60} is no text")
    return "reads a made-up file"


def _resolver(resolver: inward.ModelResolver, kernel: inward.Kernel, _folder: Path) -> str:
    name = "no such model"
    found = resolver.resolve(name, kernel.context(), inward.no_progress)
    require(isinstance(found, inward.Model | None), f"{found!r:.60} is no Model")
    known = resolver.identify(name, kernel.context()) if resolver.identify else None
    require(isinstance(known, str | None), f"{known!r:.60} is no id")
    return "takes any name" if found else "leaves it to the next resolver"


def _observer(observer: inward.Observer, kernel: inward.Kernel, folder: Path) -> str:
    events: list[inward.Event] = []
    own = _alone(
        kernel,
        observers=inward.Observer("check", lambda event, _: events.append(event), grace_seconds=10),
        sensors=inward.Sensor("level", lambda _: 1, keep="highest"),
    )
    with Run(own, "check", sampling=True) as run:
        run.observe(12)
        made = internalize.create(own, folder / "ferry.txt", model="none")
        with internalize.Lease(own, made.artifact_id, session="check"):
            pass
    own.wait_for_observers()
    for event in (wanted := list(filter(observer.wants, events))):
        observer.notify(event, kernel.context())
    is_known = any(name.split(".")[0] in ("run", "build", "lease") for name in observer.events)
    require(wanted or not is_known, f"there are no events {', '.join(observer.events)}")
    return f"events told: {len(wanted)}"


def _option(option: inward.RunOption, kernel: inward.Kernel, _folder: Path) -> str:
    with Run(_alone(kernel), "check") as run, option.around(run, kernel.context()) as variables:
        names = dict(variables or {})
    require(
        all(isinstance(v, str) for pair in names.items() for v in pair), "a variable is no text"
    )
    return f"variables set: {len(names)}"


def _supplier(supplier: inward.Supplier, kernel: inward.Kernel, folder: Path) -> str:
    """Without the config, so that nothing is sent to a real store."""
    made = internalize.create(
        _alone(kernel), folder / "ferry.txt", model="none", suppliers=[supplier]
    )
    require(not any("Error" in warning for warning in made.warnings), " ".join(made.warnings))
    return "had it" if made.fetched else "let the build go ahead"


def _sweeper(sweeper: inward.Sweeper, kernel: inward.Kernel, _folder: Path) -> str:
    own = _alone(kernel, sweepers=sweeper)
    found = internalize.gc(own, dry_run=True).leftovers
    require(not own.problems, " ".join(map(" ".join, own.problems.values())))
    return f"files named: {len(found)}"


def _alone(kernel: inward.Kernel, **declared: inward.Declaration) -> inward.Kernel:
    """A kernel on the same home with these declarations, and a profile that needs no model."""
    profile = inward.Profile(
        "check",
        version="1",
        adapter_format="text",
        determinism="deterministic",
        build=lambda request: request.adapter.write_text(request.text, encoding="utf-8"),
        is_default=True,
    )
    hooks = {
        f"inward_{hook}": inward.hookimpl(lambda found=found: [found])
        for hook, found in {**declared, "internalizer_profiles": profile}.items()
    }
    return inward.Kernel([SimpleNamespace(**hooks)], home=kernel.home, config={})


def _command(command: inward.Command, kernel: inward.Kernel, folder: Path) -> str:
    """It runs without the config, and with a stand-in for each argument that it must have."""
    parser = ArgumentParser()
    if command.configure:
        command.configure(parser)
    parser.format_help()
    if not command.run:
        return "groups others"
    needed = (word for action in parser._actions for word in _stand_in(action, folder))
    words = "-m", "inward", *command.name.split(), "--format=json", *needed
    variables = {name: value for name, value in os.environ.items() if name != "INWARD_RUN"}
    try:
        done = subprocess.run(
            [sys.executable, *words],
            env=variables
            | {
                "INWARD_HOME": str(kernel.home),
                "INWARD_DEBUG": "",
                "INWARD_DISABLE_PLUGINS": ",".join(kernel.disabled),
            },
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_COMMAND_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"still running after {_COMMAND_SECONDS} s"
    error: dict[str, Any] = {}
    with suppress(ValueError):
        error = json.loads(done.stderr[done.stderr.rindex("{\n") :])
    require(error.get("code") not in _BLAMING_CODES, str(error.get("message")))
    return f"refuses with {error['code']}" if "code" in error else f"exits {done.returncode}"


def _stand_in(action: Action, folder: Path) -> Iterator[str]:
    if action.required and action.nargs != "*":
        yield from action.option_strings[:1]
        is_number = action.type in (int, float)
        yield str(next(iter(action.choices or ()), 1 if is_number else folder / "ferry.txt"))


_TRIALS: dict[type, tuple[str, Callable[[Any, inward.Kernel, Path], str]]] = {
    inward.Command: ("runs or refuses", _command),
    inward.DocumentReader: ("gives text or refuses", _reader),
    inward.ModelResolver: ("gives a model or nothing", _resolver),
    inward.Observer: ("takes every event", _observer),
    inward.RunOption: ("wraps a command", _option),
    inward.Sweeper: ("names only files in the home", _sweeper),
    inward.Supplier: ("fetches or stands aside", _supplier),
}
