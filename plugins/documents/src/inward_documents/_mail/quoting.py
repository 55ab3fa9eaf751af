"""Marks what in a message is not its writer's new words: quoted replies and the signature."""

import re

_INTRODUCTION = re.compile(
    r"(?im)^(?:On|Am|Le|El|Il|Op) \S.{4,200}(?:\n.{0,200})?"
    r"\b(?:wrote|schrieb|a écrit|escribió|ha scritto|schreef)\b.{0,100}:[ \t]*$"
)
# Outlook quotes without marks, below the earlier message's header.
_EARLIER = re.compile(
    r"(?im)^(?:-+ ?(?:Original Message|Ursprüngliche Nachricht|Message d'origine) ?-+[ \t]*$|"
    r"(?:From|Von|De) ?: .+\n(?:Sent|Date|Gesendet|Envoyé|Enviado(?: el)?) ?: .+\n"
    r"(?:To|An|À|Para) ?: )"
)
_SIGNATURE = re.compile(
    r"(?m)^(?:-- ?\n(?P<lines>(?:(?!>).*\n?){1,12}?)(?=^>|\Z)|(?P<device>Sent from my \w.{0,30}$))"
)
_FORWARD = re.compile(r"(?i)\s*(fwd?|wg|tr|rv) ?:")


def marked(text: str, subject: str) -> str:
    """Quoted lines open with `> `, as in Markdown. What is forwarded is the point, and stays."""
    text = text.strip()
    if not _FORWARD.match(subject) and (earlier := _EARLIER.search(text)):
        text = text[: earlier.start()] + _quoted(text[earlier.start() :])
    for found in reversed(list(_INTRODUCTION.finditer(text))):
        if text[found.end() : found.end() + 10].lstrip().startswith(">"):
            text = text[: found.start()] + _quoted(found[0]) + text[found.end() :]
    return _SIGNATURE.sub(_bracketed, text).strip()


def unflowed(text: str, *, deletes_space: bool) -> str:
    """Undoes `format=flowed` (RFC 3676): a line that ends in a space goes on in the next."""
    lines: list[tuple[int, list[str]]] = []
    is_open = False
    for raw in text.split("\n"):
        depth = len(raw) - len(raw.lstrip(">"))
        line = raw[depth:].removeprefix(" ")
        if not (is_open and lines[-1][0] == depth and line != "-- "):
            lines.append((depth, []))
        is_open = line.endswith(" ") and line != "-- "
        lines[-1][1].append(line[:-1] if is_open and deletes_space else line)
    return "\n".join(f"{'>' * depth}{' ' * bool(depth)}{''.join(own)}" for depth, own in lines)


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def _bracketed(signature: re.Match[str]) -> str:
    lines = filter(
        None, map(str.strip, (signature["lines"] or signature["device"] or "").split("\n"))
    )
    return f"[Signature: {'; '.join(lines)}]" + ("\n\n" if signature["lines"] else "")
