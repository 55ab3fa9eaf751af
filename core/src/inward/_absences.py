"""Says how to get a command, flag or profile that is missing."""

from importlib import metadata

from inward._kernel import Kernel
from inward._loader import Plugin
from inward._support.environment import extra_command

_OFFERS = "inward.offers"
"""Entry points `WORD = "plugin"`, by which a distribution tells which plugin brings what."""


def how_to_get(kernel: Kernel, word: str, *, only_if_known: bool = False) -> str | None:
    """Advice, if a plugin that is not in use is known to bring `word`, or else might."""
    idle = [plugin for plugin in kernel.plugins if plugin.state != "loaded"]
    offers = {offer.name: offer.value for offer in metadata.entry_points(group=_OFFERS)}
    name = offers.get(word, word)
    if found := [plugin for plugin in idle if plugin.name == name]:
        return _how_to_mend(found[0])
    if word in offers and name not in {plugin.name for plugin in kernel.plugins}:
        return f"It comes with the extra `{name}`. To add that, install: {extra_command(name)}"
    disabled = [plugin.name for plugin in idle if plugin.state == "disabled"]
    if disabled and not only_if_known:
        return f"These plugins are disabled, and one may bring it: {', '.join(disabled)}."
    return None


def _how_to_mend(plugin: Plugin) -> str:
    if plugin.state == "failed":
        return f"The plugin {plugin.name} failed to load. See `inward plugins`."
    return (
        f"The plugin {plugin.name} is disabled. Run `inward plugins enable {plugin.name}`, or take "
        "it out of INWARD_DISABLE_PLUGINS."
    )
