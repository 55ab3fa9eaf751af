"""Core's own health checks."""

import os
import shlex
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from shutil import disk_usage

from inward import internalize
from inward._config import CONFIG, PluginSettings, read_config, read_table
from inward._errors import InwardError
from inward._loader import normalize
from inward._values import Context, Health
from inward.cli import draw
from inward.runs import list_runs
from inward.runs._run import Settings as RunSettings

_LITTLE_ROOM = 500_000_000  # a few adapters
_RUNS_CHECKED = 50


def check_home(context: Context) -> Health:
    """Whether inward can keep its state."""
    nearest = next(p for p in (context.home, *context.home.parents) if os.path.exists(p))
    if not os.access(nearest, os.W_OK | os.X_OK):
        return Health("error", "not writable", recovery="Choose another --home.")
    if nearest != context.home:
        return Health("ok", "will be made at first use")
    if os.name == "posix" and nearest.stat().st_mode & 0o022:
        recovery = f"Run `chmod go-w {shlex.quote(str(nearest))}`."
        return Health("warning", "Other users may write to it.", recovery=recovery)
    if (free := disk_usage(nearest).free) < _LITTLE_ROOM:
        recovery = "Free some space, for example with `inward internalize gc --max-size SIZE`."
        return Health("warning", f"Only {draw.size(free)} are free.", recovery=recovery)
    return Health("ok", "writable")


def check_artifacts(context: Context) -> Health | None:
    """What `internalize validate` finds."""
    result = internalize.validate(context.kernel)
    if not (problems := result.problems):
        count = result.artifacts_checked
        return Health("ok", f"{count:,} verified") if count else None
    more = f" And {len(problems) - 1} more." if problems[1:] else ""
    recovery = f"{problems[0].recovery} `inward internalize validate` lists every problem."
    return Health("warning", problems[0].message + more, recovery=recovery)


def check_ledger(context: Context) -> Health | None:
    """Whether the latest runs can be read."""
    problems: list[InwardError] = []
    runs = list_runs(context.kernel, limit=_RUNS_CHECKED, problems=problems)
    if problems:
        return Health("warning", problems[0].message, recovery=problems[0].recovery)
    return Health("ok", "readable") if runs else None


def check_config(context: Context) -> Health | None:
    """Whether each table has someone to read it. A table's own keys are checked at their use."""
    kernel = context.kernel
    config = read_config(context.home)  # `doctor` goes on without a file that cannot be read
    internalize.max_store_size(kernel)
    kernel.settings("runs", RunSettings)
    owners = {"plugins", "internalize", "runs", *(plugin.name for plugin in kernel.plugins)}
    kinds = {kind.kind for kind in kernel.kinds}
    names = {normalize(name) for p in kernel.plugins for name in (p.name, p.distribution)}
    settings = read_table(context.home, config, "plugins", PluginSettings)
    strays = [
        *_strays(context.config, owners, "[{}]"),
        *_strays(settings.prefer, kinds, "[plugins.prefer.{}]"),
        *_strays(
            [normalize(n) for n in settings.disable if ":" not in n], names, '"{}" in disable'
        ),
        *_strays(
            [n.split(":")[0] for n in settings.disable if ":" in n], kinds, '"{}:" in disable'
        ),
    ]
    if strays:
        detail = f"No plugin is named for {', '.join(strays)}."
        return Health("warning", detail, recovery=f"Check the spelling in {CONFIG}.")
    return Health("ok", CONFIG) if context.config else None


def _strays(names: Collection[str], known: Collection[str], spelling: str) -> Iterator[str]:
    for name in names:
        if name not in known:
            hint = "".join(f" (did you mean {n}?)" for n in get_close_matches(name, known, n=1))
            yield spelling.format(name) + hint
