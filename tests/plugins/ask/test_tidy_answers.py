"""An answer neither loops nor repeats its prompt, however it is cut into pieces."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import inward_ask
from inward_ask import ask
from inward_ask._pipeline.echoes import EchoFilter
from inward_ask._pipeline.loops import LOOPED, LoopFilter
from support import plugin

A, B = "The gate opens at nine. ", "The key hangs by the door. "
COMMANDS = "git branch -m old new\ngit push origin new\n"
SIZES = pytest.mark.parametrize("size", [1, 3, 7])


def fed(into, text, size):
    return "".join(into.feed(text[at : at + size]) for at in range(0, len(text), size))


@SIZES
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (A * 9, A),
        ((A + B) * 9, A + B),
        ("".join(f"{n}. Open the gate again.\n" for n in range(1, 9)), "1. Open the gate again.\n"),
        (A + B + A + "The k", A + B),
    ],
)
def test_a_loop_is_dropped_from_where_it_starts(text, kept, size):
    loops = LoopFilter()
    assert fed(loops, text, size) + loops.flush(is_cut_off=True) == kept
    assert loops.has_stopped


def test_words_that_repeat_without_a_sentences_end_are_stopped():
    loops = LoopFilter()
    assert (len(fed(loops, "It is " + "very " * 200, 5)) < 140, loops.has_stopped) == (True, True)


@SIZES
@pytest.mark.parametrize(
    "text",
    [
        A + B + A,
        "1. Not mentioned.\n2. Not mentioned.\n3. Not mentioned.\n4. Port 8080.",
        f"Run:\n{COMMANDS}So again, in full:\n{COMMANDS}And once more:\n{COMMANDS}",
        "{\n" * 9 + "}\n" * 9,
        "".join(f"| {year} | nothing | nothing |\n" for year in range(2000, 2020)),
        "".join(f"{year}: no dividend was paid.\n" for year in range(2000, 2020)),
        "".join(
            f"{town}:\nThe office there is open from nine until five, daily.\n" for town in "ABCD"
        ),
        "-" * 200 + " 0" * 200,
    ],
)
def test_what_repeats_with_good_reason_is_kept(text, size):
    loops = LoopFilter()
    assert fed(loops, text, size) + loops.flush(is_cut_off=False) == text


@given(st.lists(st.sampled_from([A, B, "1. ", "\n", "x", "Yes. "])), st.integers(1, 9))
def test_what_is_shown_is_the_start_of_the_text_and_all_of_it_unless_it_looped(parts, size):
    loops, text = LoopFilter(), "".join(parts)
    shown = fed(loops, text, size) + loops.flush(is_cut_off=False)
    assert text.startswith(shown)
    assert loops.has_stopped or shown == text


@SIZES
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('According to the document, Nvidia CORPORATION says: "Up."', '"Up."'),
        ("According to the document: the gate is shut.", "The gate is shut."),
        ("According to the document, git mv does it.", "git mv does it."),
        ("According to the manual, it is shut.", "According to the manual, it is shut."),
        ("Nvidia corporation grew.", "Nvidia corporation grew."),
        ('Huang says: "Up."', 'Huang says: "Up."'),
        ("Acc", "Acc"),
        ('Nvidia corporation fails if it says: "No."',) * 2,
        ("According to the document, a = 5", "a = 5"),
    ],
)
def test_the_prompts_wording_is_dropped(text, shown, size):
    echoes = EchoFilter(["q3.pdf", "NVIDIA CORPORATION AND SUBSIDIARIES"])
    assert fed(echoes, text, size) + echoes.flush() == shown


def test_both_apply_to_whatever_a_runtime_says(make_kernel, model, source):
    model.reply = f"According to the document, t{A[1:]}{B * 50}"
    kernel = make_kernel(inward_ask, plugin("p", internalizer_profiles=[model.profile]))
    answer = ask(kernel, "When?", source=source, profile="parrot")
    assert (answer.answer, answer.stop_reason, answer.warnings) == (A + B, "stop", (LOOPED,))
