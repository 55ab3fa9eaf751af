"""Which languages a model knows."""

from tokenizers import Tokenizer

from inward_ask.retrieval import language_of

_MULTILINGUAL_VOCABULARY = 100_000
_RARE_ENGLISH = " nevertheless whereabouts reluctantly"


def is_foreign(text: str) -> bool:
    return language_of(text) != "English"


def knows_other_languages(tokenizer: Tokenizer) -> bool:
    """An English model has a small vocabulary, in which even rare English words are whole."""
    is_english = len(tokenizer.encode(_RARE_ENGLISH, add_special_tokens=False)) == 3
    return not is_english or tokenizer.get_vocab_size() >= _MULTILINGUAL_VOCABULARY
