"""A server's slots, which share one context, and who has them."""

from collections.abc import Callable

from attrs import define

from inward_llamacpp._server import Server


@define(eq=False)
class Slot:
    """Room for one conversation. `content` is its user's note of what it holds."""

    server: Server
    number: int
    content: object = None
    reserved: int = 0  # tokens, while it is taken
    is_empty: bool = True
    is_reading: bool = False


class Slots:
    """The engine's lock guards them."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self._all = [Slot(server, number) for number in range(server.launch.slots)]

    @property
    def taken(self) -> list[Slot]:
        return [slot for slot in self._all if slot.reserved]

    def take(self, tokens: int, is_useful: Callable[[object], bool]) -> Slot | None:
        """A free slot, at best one whose content is useful; or `None` if there is no room now."""
        free = [slot for slot in self._all if not slot.reserved]
        room = self.server.launch.context_tokens - sum(slot.reserved for slot in self.taken)
        if not free or tokens > room:
            return None
        chosen = max(free, key=lambda slot: (is_useful(slot.content), not slot.is_empty))
        # Attention runs over the whole context, so an idle slot's tokens would slow every answer.
        for slot in free:
            if slot is not chosen and not slot.is_empty:
                self.server.erase(slot.number)
                slot.content, slot.is_empty = None, True
        chosen.reserved, chosen.is_empty = tokens, False
        return chosen
