"""The `endpoint` profile: a server that speaks OpenAI's API answers. The adapter is the text."""

from attrs import frozen
from attrs.validators import gt, le

import inward

ENDPOINT = "endpoint"


def _check_is_no_secret(_parameters: object, _field: object, url: str) -> None:
    if "@" in url or "?" in url:
        raise ValueError("a login or a query in the URL would be stored; put the key in a variable")


@frozen(kw_only=True)
class Parameters:
    """The address is no part of an artifact, so that a shared one cannot choose where text goes."""

    url: str = inward.parameter(
        "",
        help="such as http://localhost:11434/v1, for Ollama",
        for_answering=True,
        validator=_check_is_no_secret,
    )
    timeout: float = inward.parameter(
        300.0,
        help="the seconds for which the server may be silent",
        for_answering=True,
        validator=[gt(0), le(86_400)],
    )
    window: int = inward.parameter(
        32_768, help="a file with more tokens is asked in parts", validator=gt(0)
    )


def profile() -> inward.Profile:
    return inward.Profile(
        ENDPOINT,
        description="any server that speaks OpenAI's API; its model is unverified",
        version="1.0.0",
        adapter_format="text",
        determinism="deterministic",
        params=Parameters,
        build=f"{__name__}._runtime:build",
        load=f"{__name__}._runtime:load",
        program=lambda: inward.Program.of_recipe("endpoint recipe 1"),
        advice=inward.Advice(whole_passages=3, is_strong=True),
    )
