"""A profile's parameters, declared as an attrs class."""

import json
from collections.abc import Mapping
from typing import Any

import attrs

from inward._errors import UsageError


def parameter(
    default: Any = attrs.NOTHING,
    *,
    help: str,  # noqa: A002
    for_answering: bool = False,
    validator: Any = None,
) -> Any:
    """A field of a profile's class of parameters. Without a default, the user must give it.

    A parameter that is `for_answering` is no part of the artifact, so changing it builds nothing.
    The runtime finds it in `Options.params`. `validator` is as for `attrs.field`.
    """
    metadata = {"help": help, "for_answering": for_answering}
    return attrs.field(default=default, validator=validator, metadata=metadata, kw_only=True)


class DeclaredParams(dict[str, Any]):
    """What `Profile.params` is for a class: the defaults that go into a build, and the class."""

    def __init__(self, shape: type) -> None:
        self.shape = shape
        self.fields = {field.name: field for field in attrs.fields(shape) if field.init}
        self.defaults = {
            name: field.default.factory() if hasattr(field.default, "factory") else field.default
            for name, field in self.fields.items()
            if field.default is not attrs.NOTHING and not getattr(field.default, "takes_self", 0)
        }
        self.for_answering = {n for n, f in self.fields.items() if f.metadata.get("for_answering")}
        super().__init__({k: v for k, v in self.defaults.items() if k not in self.for_answering})

    def checked(self, profile: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter as a JSON value, with its default where none is given."""
        from inward.storage import from_data, to_data

        if unknown := [name for name in given if name not in self.fields]:
            raise self._unknown(profile, unknown[0])
        try:
            values = {name: self._as_meant(name, to_data(value)) for name, value in given.items()}
            return dict(to_data(from_data(values, self.shape)))
        except ValueError as error:
            raise UsageError(
                f"The profile {profile} cannot take these parameters: {error}.",
                recovery=f"`inward plugins show {profile}` describes them.",
            ) from None

    def _as_meant(self, name: str, value: object) -> object:
        """`--param title=2024` is parsed as a number, though the parameter is text."""
        is_text = self.fields[name].type in (str, "str", str | None, "str | None")
        return json.dumps(value) if is_text and isinstance(value, int | float) else value

    def _unknown(self, profile: str, name: str) -> UsageError:
        from difflib import get_close_matches

        nearest = get_close_matches(name.lower(), self.fields, n=1, cutoff=0.5)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        return UsageError(
            f"The profile {profile} has no parameter {name!r:.80}.{hint}",
            recovery=f"It takes {', '.join(self.fields) or 'none'}.",
        )


def as_params(value: Mapping[str, Any] | type) -> Mapping[str, Any]:
    return DeclaredParams(value) if isinstance(value, type) else value
