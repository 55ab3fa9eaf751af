import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inward_ask.collections._splitting import Earlier, split


def parts(text, size=1000, earlier=()):
    return [text[start:end] for start, end in split(text, size, map(Earlier.of, earlier))]


def prose(dice, count, space=" ", stop="."):
    words = ["lorem", "ipsum", "dolor", "sit", "amet"] if space else list("東京都の天気は晴れ")
    sentence = lambda: space.join(dice.choices(words, k=dice.randint(5, 25))) + stop  # noqa: E731
    return [space.join(sentence() for _ in range(dice.randint(1, 7))) for _ in range(count)]


TEXTS = st.lists(
    st.sampled_from(["word ", "é", "日本。", "\n", "\n\n", "\n# H\n", "\f", ". ", "x" * 90]),
    max_size=300,
).map("".join)


@given(TEXTS, TEXTS, TEXTS)
def test_no_text_is_lost_and_no_part_is_empty_or_huge(before, edit, after):
    for found in (
        parts(text := before + edit + after, 200),
        parts(text, 200, parts(before + after, 200)),
    ):
        assert "".join("".join(found).split()) == "".join(text.split())
        assert all(part == part.strip() and 0 < len(part) <= 400 for part in found)


def test_it_cuts_at_headings_and_keeps_paragraphs_whole():
    paragraphs = prose(random.Random(0), 40)
    sections = [f"## Title {n}\n\n" + "\n\n".join(paragraphs[n : n + 10]) for n in range(0, 40, 10)]
    found = parts("\n\n".join(sections))
    assert all(any(paragraph in part for part in found) for paragraph in paragraphs)
    assert all("##" not in part[260:] for part in found)
    assert 600 < sum(map(len, found)) / len(found) < 1200


@pytest.mark.parametrize(
    ("between", "space", "stop"),
    [("\n\n", " ", "."), ("\n", " ", "."), (" ", " ", ""), ("", "", "。")],
)
def test_an_edit_to_one_paragraph_makes_at_most_two_new_parts(between, space, stop):
    dice = random.Random(1)
    paragraphs = prose(dice, 60, space, stop)
    found = parts(between.join(paragraphs), 2400)
    for _ in range(150):
        at, [new] = dice.randrange(len(paragraphs)), prose(dice, 1, space, stop)
        old = paragraphs[at]
        edits = [[f"New {old}"], [f"{old} More{stop}"], [old[:9] + old[12:]], [old, new], [new], []]
        paragraphs[at : at + 1] = dice.choice(edits)
        earlier, found = found, parts(between.join(paragraphs), 2400, found)
        assert len(set(found) - set(earlier)) <= 2 + (between != "\n\n")  # it may span two parts


@pytest.mark.parametrize(
    "whole",
    [
        "Sales\n\n(in millions)\n\n| a | b |\n| - | - |\n" + "| depot | 12 |\n" * 20,
        "Run these:\n\n```\n" + "make all\n\n# then\n" * 20 + "```",
    ],
    ids=["table", "code"],
)
def test_a_table_or_code_stays_whole_and_with_what_introduces_it(whole):
    paragraph = "Words and more words. " * 5 + "\n\n"
    for count in range(3, 16):
        text = f"{paragraph * count}{whole}\n\n{paragraph * 12}"
        assert any(whole.strip() in part for part in parts(text)), count


def test_a_definition_keeps_its_further_paragraphs():
    entries = (
        f"--option-{n}: {'It does a thing. ' * 5}" + "\n\nNote that it does more." * (n % 2)
        for n in range(90)
    )
    assert {part[:9] for part in parts("\n\n".join(entries))} == {"--option-"}
