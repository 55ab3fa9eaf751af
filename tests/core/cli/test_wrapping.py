from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from inward.cli._wrapping import WordWrapper


def wrapped(pieces, width):
    wrapper = WordWrapper(width)
    return "".join(map(wrapper.feed, pieces)) + wrapper.flush()


@given(
    st.lists(st.text("ab漢", min_size=1, max_size=5)),
    st.sampled_from([" ", "  ", "\n", " \n "]),
    st.integers(1, 9),
)
def test_no_word_is_broken_however_the_text_arrives(words, gap, step):
    text = gap.join(words)
    found = wrapped((text[n : n + step] for n in range(0, len(text), step)), 20)
    assert found.split() == words
    assert max(map(cell_len, found.split("\n"))) <= 20


def test_indents_stay_and_a_text_without_spaces_still_streams():
    assert wrapped("one two three\n  four", 8) == "one two\nthree\n  four"
    assert WordWrapper(80).feed("漢" * 20) == "漢" * 20
