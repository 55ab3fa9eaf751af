import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

import inward
from inward_assistant import Definition
from inward_assistant.rules import Exchange, RoundResult, Session

SHIPPED = Definition.shipped()


def test_a_versions_identity_ignores_comments_and_line_ends():
    respelled = f"# a note\n{SHIPPED.text}".replace("\n", "\r\n").replace(" = ", "=")
    assert Definition.parse(respelled).content_hash == SHIPPED.content_hash
    assert Definition.parse(SHIPPED.text.replace("200", "201")).content_hash != SHIPPED.content_hash
    for schema in (SHIPPED.input_schema, *SHIPPED.signal_schemas.values()):
        Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"repo_path"', '"folder"', "lacks the input repo_path"),
        ('"assistant_continue"', '"go"', "lacks the signal assistant_continue"),
        ('"end"', '"stop"', "lacks the signal field end"),
        ('"boolean"', '"string"', "signal field end must be one boolean"),
        ('"assistant_status"', '"how"', "lacks the query assistant_status"),
        ('task_queue = "assistant"', 'task_queue = "other"', "must equal its workflow_type"),
        ('"assistant"', '"default"', "must not be default"),
        ("max_rounds", "max_ronuds", "max_ronuds"),
        ("schema_version = 1", "schema_version = 2", "format version 2"),
        ("[[inputs]]", "[[inputs", "line"),
    ],
)
def test_a_document_is_refused_by_what_it_lacks(old, new, cause):
    with pytest.raises(inward.InwardError, match=cause):
        Definition.parse(SHIPPED.text.replace(old, new))


@given(st.lists(st.sampled_from(["message", "empty", "end", "work", "work"])), st.integers(1, 6))
def test_messages_before_the_end_are_answered_once_and_in_order_up_to_the_cap(events, cap):
    fixed = dict.fromkeys(
        ["id", "content_hash", "workspace_path", "model", "profile", "briefing"], ""
    )
    session, sent, is_over = Session(**fixed, max_rounds=cap, max_reply_tokens=1), [], False
    for number, event in enumerate([*events, "end", *["work"] * 7]):
        if event != "work":
            session = session.signalled(
                message=" " if event == "empty" else str(number), end=event == "end"
            )
            sent += [str(number)] * (event == "message" and not is_over)
            is_over |= event == "end"
        elif session.phase == "provisioning":
            session = session.provisioned()
        elif session.phase == "working":
            exchange = Exchange(round=session.round + 1, message=session.pending[0], reply="")
            session = session.answered(RoundResult(exchange=exchange))
    assert [exchange.message for exchange in session.history] == sent[:cap]
    assert session.disposition == ("round_cap" if len(sent) >= cap else "ended")


def test_notices_add_up_until_the_operators_next_signal():
    fixed = dict.fromkeys(["id", "content_hash", "workspace_path", "model", "briefing"], "x")
    session = Session(**fixed, profile=None, max_rounds=9, max_reply_tokens=9, pending=("a",))
    session = session.provisioned(notice="Skipped.").answered(RoundResult(notice="Left out."))
    assert session.notice == "Skipped. Left out."
    assert session.signalled(message="b").notice is None
