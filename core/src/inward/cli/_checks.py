"""Core's own health checks."""

import os
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from inward._config import CONFIG, PluginSettings
from inward._values import Context, Health


def check_home(context: Context) -> Health:
    """Whether inward can keep its state."""
    nearest = next(p for p in (context.home, *context.home.parents) if os.path.exists(p))
    if not os.access(nearest, os.W_OK | os.X_OK):
        return Health("error", "not writable", recovery="Choose another --home.")
    return Health("ok", "writable" if nearest == context.home else "will be made at first use")


def check_config(context: Context) -> Health | None:
    """Whether each table has someone to read it. A table's own keys are checked at their use."""
    kernel = context.kernel
    owners = {"plugins", "internalize", *(plugin.name for plugin in kernel.plugins)}
    kinds = {kind.kind for kind in kernel.kinds}
    strays = [
        *_strays(context.config, owners),
        *_strays(kernel.settings("plugins", PluginSettings).prefer, kinds, "plugins.prefer."),
    ]
    if strays:
        detail = f"No plugin is named for {', '.join(strays)}."
        return Health("warning", detail, recovery=f"Check the spelling in {CONFIG}.")
    return Health("ok", CONFIG) if context.config else None


def _strays(names: Collection[str], known: Collection[str], prefix: str = "") -> Iterator[str]:
    for name in names:
        if name not in known:
            hint = "".join(f" (did you mean {n}?)" for n in get_close_matches(name, known, n=1))
            yield f"[{prefix}{name}]{hint}"
