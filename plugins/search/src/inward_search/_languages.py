"""Whether a text is English, and whether a model knows any other language."""

import re

from tokenizers import Tokenizer

_MULTILINGUAL_VOCABULARY = 100_000
_RARE_ENGLISH = " nevertheless whereabouts reluctantly"
_SAMPLE_CHARACTERS = 2000
# Common in English, and words of no other widespread language.
_ENGLISH = """
    about and are can could did does from have how many much should that the their there they this
    were what when where which who whom whose why with would you
"""
# Common in another language that is written in Latin letters, and rare in English, code and names.
_OTHERS = """
    auch auf aus bei das dem des die diese ein eine einen einer gibt ich ist kann mit nach nicht
    noch oder sich sie sind und viel viele vom wann warum welche wer werden wie wird wo wurde zu zum
    avec ce cette comment dans elle est et il je les nous pas peut pour pourquoi quand que quel
    où quelle qui sont sur un une vous
    como con cual cuando donde es esta este hay las los para pero por puedo se una
    ao com em foi mais onde qual quando quem seu sua tem um uma
    alla che cosa della gli nel perche quale questo sono
    een hoe het ik niet op voor waar wat worden zijn
    att det er har hur hva hvad hvor ikke inte jag med och og som til
    czy jak jest nie sie oraz jsou kde ja ei ole ovat bir bu ile ne ve
    adalah apa bagaimana dan dengan ini itu untuk yang
"""
_ENGLISH_WORDS, _OTHER_WORDS = frozenset(_ENGLISH.split()), frozenset(_OTHERS.split())
_WORD = re.compile(r"(?<![\w./-])[^\W\d_]+(?![\w/-])")  # not a piece of a path or an identifier
_LETTER = re.compile(r"[^\W\d_]")
_LAST_LATIN = "\u024f"


def is_foreign(text: str) -> bool:
    """Whether it shows another language than English. Code, figures and keywords show none."""
    sample = text[:_SAMPLE_CHARACTERS]
    if not sample.isascii():
        letters = _LETTER.findall(sample)
        if sum(letter > _LAST_LATIN for letter in letters) >= max(2, len(letters) / 8):
            return True
    words = _WORD.findall(sample)
    english = sum(word.lower() in _ENGLISH_WORDS for word in words)
    others = {w for w in words if w.lower() in _OTHER_WORDS or (w.islower() and not w.isascii())}
    count = sum(word in others for word in words)
    return len(others) >= 2 and count > max(english, len(words) / 16)


def knows_other_languages(tokenizer: Tokenizer) -> bool:
    """An English model has a small vocabulary, in which even rare English words are whole."""
    is_english = len(tokenizer.encode(_RARE_ENGLISH, add_special_tokens=False)) == 3
    return not is_english or tokenizer.get_vocab_size() >= _MULTILINGUAL_VOCABULARY
