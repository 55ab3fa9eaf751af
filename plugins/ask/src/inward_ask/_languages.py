"""The language of a text, by its script or its commonest words."""

import re
from collections import Counter
from unicodedata import normalize

ENGLISH = "English"

_SAMPLE_CHARACTERS = 2000
# Each is common in its language, and rare in English, code and names.
_COMMON = {
    ENGLISH: """about and are can could did does from have how many much should that the their there
        they this were what when where which who whom whose why with would you""",
    "German": """auch auf aus bei das dem des die diese ein eine einen einer gibt ich ist kann mit
        nach nicht noch oder sich sie sind und viel viele vom wann warum welche wer werden wie wird
        wo wurde zu zum""",
    "French": """avec ce cette combien dans des elle est et il je les nous où pas peut pour
        pourquoi quand que quel quelle qui sont sur un une vous""",
    "Spanish": """como con cual cuando cuándo cuánto cómo donde dónde es esta este hay las los para
        pero por puedo que qué se un una""",
    "Portuguese": "ao com como em foi mais não onde para qual quando que quem seu sua tem um uma",
    "Italian": "alla che con cosa della gli il nel perché quale quando questo sono un una è",
    "Dutch": "een hoe het ik niet voor waar wanneer wat worden zijn",
    "Swedish": "att det för har hur inte jag med när och som är",
    "Danish": "det er har hvad hvor ikke jeg med og som til",
    "Norwegian": "det er har hva hvor ikke jeg med og som til",
    "Polish": "czy gdzie ile jak jest kiedy nie oraz się",
    "Czech": "jak je jsou kde kdy se",
    "Finnish": "ei ja mikä missä ole ovat",
    "Turkish": "bir bu ile için ne nedir",
    "Indonesian": "adalah apa bagaimana dengan ini itu untuk yang",
}
_WORDS = {language: frozenset(words.split()) for language, words in _COMMON.items()}
# Kana and Ukrainian's own letters come before the scripts that they stand among.
_SCRIPTS = {
    "Japanese": "\u3040-\u30ff",
    "Korean": "\uac00-\ud7af",
    "Chinese": "\u3400-\u9fff",
    "Ukrainian": "\u0454\u0456\u0457",
    "Russian": "\u044b\u044d",
    "Hebrew": "\u05d0-\u05ea",
    "Thai": "\u0e00-\u0e7f",
    "Greek": "\u0386-\u03ce",
}
_WORD = re.compile(r"(?<![\w./'\u2019-])[^\W\d_]+(?![\w/(=-])")  # no piece of a path or of code
_LETTER = re.compile(r"[^\W\d_]")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]{2,}")  # a lone letter is a symbol


def language_of(text: str) -> str | None:
    """A language's name in English, or `None` for a foreign one that cannot be named.

    Code, figures and a few keywords show no language, and count as `"English"`.
    """
    sample = normalize("NFKC", text[:_SAMPLE_CHARACTERS])
    runs = [] if sample.isascii() else _OTHER_SCRIPT.findall(sample)
    if sum(map(len, runs)) >= max(1, len(_LETTER.findall(sample)) / 8):
        return next((name for name, own in _SCRIPTS.items() if re.search(f"[{own}]", sample)), None)
    words = _WORD.findall(sample)
    # A capital marks a name, unless it opens the text.
    counts = Counter([word.lower() for word in words[:1]] + [w for w in words[1:] if w.islower()])
    accented = {word for word in counts if word[1:] and not word.isascii() and word in words}
    signs = {name: own & counts.keys() for name, own in _WORDS.items()}
    english = sum(word.lower() in _WORDS[ENGLISH] for word in words)
    del signs[ENGLISH]
    votes = Counter({name: sum(counts[w] for w in own | accented) for name, own in signs.items()})
    (best, most), (_, second) = votes.most_common(2)
    if len(signs[best] | accented) < 2 or most <= max(english, len(words) / 16):
        return ENGLISH
    return best if most > second else None
