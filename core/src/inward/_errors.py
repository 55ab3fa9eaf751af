"""The base of every error that is meant for a user."""

from typing import TypeVar

from attrs import Attribute

T = TypeVar("T")


class InwardError(Exception):
    """A refusal or failure that says what happened and what to do next.

    Programs match on the class or on `code`; the wording may change.
    """

    code = "E_FAILED"

    def __init__(self, message: str, *, recovery: str, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.recovery = recovery
        self.code = code or self.code

    def __reduce__(self) -> tuple[object, ...]:
        """So that it can leave a process pool, whatever its class's `__init__` requires."""
        return type(self).__new__, (type(self), *self.args), vars(self)

    def as_data(self) -> dict[str, str]:
        """The error as every JSON output spells it."""
        return {"code": self.code, "message": self.message, "recovery": self.recovery}


class UsageError(InwardError):
    """The request itself is malformed. The command line exits with 2."""

    code = "E_INVALID_ARGS"


def describe(error: BaseException) -> str:
    """Say in a few words what went wrong, for an error that may not be ours."""
    if isinstance(error, InwardError):
        return error.message
    try:
        # attrs' validators put their whole state into the arguments, after the message.
        is_from_attrs = any(isinstance(argument, Attribute) for argument in error.args)
        text = error.args[0] if is_from_attrs else error
        return f"{type(error).__name__}: {text}".removesuffix(": ")
    except Exception:  # noqa: BLE001 - even its __str__ is a stranger's code
        return type(error).__name__


def expect(value: object, kind: type[T]) -> T:
    """What a plugin gave, if it is what was asked for."""
    if not isinstance(value, kind):
        raise TypeError(f"gave a {type(value).__name__}, not a {kind.__name__}")
    return value
