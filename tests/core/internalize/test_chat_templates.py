import pytest

import inward
from inward.internalize import Message, ModelError
from inward.prompting import ChatTemplate, frame


def test_messages_in_a_row_become_one_turn():
    roles = "user", "system", "user", "assistant", "assistant", "user"
    turns = frame("D", [Message(role, str(number)) for number, role in enumerate(roles)])
    assert [turn["role"] for turn in turns] == ["user", "assistant", "user"]
    assert turns[0]["content"] == "Document:\nD\n\n1\n\nAccording to the document: 0\n\n2"
    assert turns[1]["content"] == "3\n\n4"


@pytest.mark.parametrize(
    ("source", "tail", "ending"),
    [
        ("", "<assistant>", ""),
        ("</think>", "<assistant><think>\n", "</think>\n\n"),
        ("</think>", "<assistant>", "<think>\n\n</think>\n\n"),
        ("</think>", "<assistant><think>\n\n</think>\n\n", ""),
        ("<|channel|>final<|message|>", "<|start|>assistant", "<|channel|>final<|message|>"),
    ],
)
def test_thoughts_are_closed_before_they_begin(source, tail, ending):
    assert ChatTemplate("m", source, lambda turns: turns[0]["content"] + tail).ending == ending


def test_a_template_that_keeps_only_the_last_turn_is_refused_for_a_conversation():
    template = ChatTemplate("m", "", lambda turns: turns[-1]["content"])
    with pytest.raises(ModelError, match="drops or repeats the document"):
        template.around([Message("user", "A"), Message("assistant", "B"), Message("user", "C")])


def test_a_template_that_raises_is_no_failure_of_the_engine():
    with pytest.raises(inward.UsageError, match="refuses these turns: ZeroDivisionError"):
        ChatTemplate("m", "", lambda _turns: 1 / 0)
