"""Whether a model knows a text's language, judged by its vocabulary."""

import re

from tokenizers import Tokenizer

_MULTILINGUAL_VOCABULARY = 100_000
_SAMPLE_CHARACTERS = 2000
_KEYWORDS = 4
# Common in English, and words of no other widespread language.
_ENGLISH = """
    about and are can could did does from have how many much should that the their there they this
    were what when where which who whom whose why with would you
"""
_ENGLISH_WORDS = frozenset(_ENGLISH.split())
_WORD = re.compile(r"(?<![\w./-])[^\W\d_]+(?![\w/-])")  # not a piece of a path or an identifier


def are_keywords(query: str) -> bool:
    """So few plain words tell no language: the vocabulary breaks up "refund" and "vpn" too."""
    return query.isascii() and len(query.split()) <= _KEYWORDS


def knows(tokenizer: Tokenizer, vocabulary_size: int, text: str) -> bool:
    """A model for one language has that language's words whole, and breaks up any other's."""
    if vocabulary_size >= _MULTILINGUAL_VOCABULARY:
        return True
    words = _WORD.findall(text[:_SAMPLE_CHARACTERS])
    english = sum(word.lower() in _ENGLISH_WORDS for word in words)
    if 25 * english >= len(words):
        return True
    common = [word.lower() for word in words if not (word.isascii() and word[0].isupper())]
    # BERT's vocabulary has single letters of many scripts, and nothing else of them.
    broken = sum(not word.isascii() or tokenizer.token_to_id(word) is None for word in common)
    return 4 * broken <= len(common)
