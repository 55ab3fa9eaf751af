"""Marks what in a message is not its writer's new words: quoted replies and the signature."""

import re

_INTRODUCTION = re.compile(
    r"(?im)^(?:On|Am|Le|El|Il|Op) \S.{4,200}(?:\n.{0,200})?"
    r"\b(?:wrote|schrieb|a écrit|escribió|ha scritto|schreef)\b.{0,100}:[ \t]*$"
)
# Outlook quotes without marks, below the earlier message's header.
_EARLIER = re.compile(
    r"""(?imx)
    ^ -+ [ ]? (?:Original[ ]Message | Ursprüngliche[ ]Nachricht | Message[ ]d'origine) [ ]?
    -+ [ ]* $ |
    ^ (?:From|Von|De) [ ]? : .+ \n (?:Sent|Date|Gesendet|Envoyé|Enviado(?:[ ]el)?) [ ]? : .+ \n
    (?:.+ \n){1,4} (?:Subject|Betreff|Objet|Asunto) [ ]? :
    """
)
# HTML loses the space after the dashes. Without it, they could also underline a title.
_SIGNATURE = re.compile(
    r"(?m)(?:^-- |(?<=\n\n)--)\n(?P<lines>(?:(?!>).*+(?:\n|\Z)){1,25}?)(?=^>|\Z)|"
    r"^(?P<device>Sent from my \w.{0,30}$)"
)
_FORWARD = re.compile(r"(?i)\s*(fwd?|wg|tr|rv) ?:")
_FORWARDED = re.compile(r"(?i)forwarded message|weitergeleitete nachricht")


def marked(text: str, subject: str) -> str:
    """Quoted lines open with `> `, as in Markdown. What is forwarded is the point, and stays."""
    text = text.strip()
    earlier = None if _FORWARD.match(subject) else _EARLIER.search(text)
    if earlier and not _FORWARDED.search(text, 0, earlier.start()):
        text = text[: earlier.start()] + _quoted(text[earlier.start() :])

    def introduction(found: re.Match[str]) -> str:
        is_above_quote = text[found.end() : found.end() + 10].lstrip().startswith(">")
        return _quoted(found[0]) if is_above_quote else found[0]

    return _SIGNATURE.sub(_bracketed, _INTRODUCTION.sub(introduction, text)).strip()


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
