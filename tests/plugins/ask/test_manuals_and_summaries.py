import pytest

EXAMPLE = "To rewind a tape, run:\n\n```\nmt -f /dev/st0 rewind\n```"
OPTION = "-q, --quiet: It is only for rewind.\n\nIt prints nothing."
MANUAL = {"mt.md": f"# Tapes\n\n{EXAMPLE}\n\n## Options\n\n{OPTION}\n\n-v: It prints more."}
DISCLAIMER = "This report has forward-looking statements about sales, costs and ships. "
POINTS = {
    "Sales": "Sales of tickets rose 12% to $40 million on the northern route.",
    "Costs": "The cost of fuel fell by 3% after the refit of both engines.",
    "Ships": "Tern ordered a third ferry from the yard in Leith for next spring.",
    "Staff": "Twenty more sailors joined the crews during the winter season.",
}
REPORT = "\n\n".join(f"## {title}\n\n{DISCLAIMER * 20}{point}" for title, point in POINTS.items())
FILES = {"tern-report.md": REPORT, "boats.csv": "a,b\n1,2\n", "note.txt": "The office has moved."}


@pytest.mark.parametrize(
    ("question", "expected"),
    [("How do I rewind a tape?", EXAMPLE), ("What does --quiet do?", OPTION)],
)
def test_a_how_to_is_the_manuals_own_words(answered, model, question, expected):
    answer = answered(MANUAL, question)
    assert answer.answer.startswith(f"mt.md says:\n\n{expected}")
    assert ("-v" in answer.answer, answer.support, model.told) == (False, "unchecked", [])


def test_a_strong_model_words_it_and_the_example_follows(answered):
    answer = answered(MANUAL, "How do I rewind a tape?", "Use `mt --rewind`.", strong=True)
    assert answer.answer == f"Use `mt --rewind`.\n\nmt.md says:\n\n{EXAMPLE}"
    assert answer.verdicts[0].words == ("--rewind",)


@pytest.mark.parametrize(
    ("question", "name"),
    [("The key points of Tern's quarterly report", ""), ("Summarize this", "tern-report.md")],
)
def test_a_summary_has_each_sections_point_and_cites_it(answered, question, name):
    *lines, _, note = answered(FILES, question, name=name).answer.splitlines()
    assert lines == [
        f"{n + 1}. {title}, line {4 * n + 3}: {point}"
        for n, (title, point) in enumerate(POINTS.items())
    ]
    assert note.endswith("4 of the 4 sections of tern-report.md.")


def test_a_folders_summary_says_what_it_left_out(answered):
    answer = answered(FILES, "Summarize these documents")
    assert answer.answer.endswith("2 of 3 files. Left out: boats.csv.")
    assert {source.quote for source in answer.sources} > {POINTS["Staff"], FILES["note.txt"]}


def test_a_strong_model_sums_up_in_one_pass_and_the_grammar_cites(answered, model):
    answer = answered(FILES, "Summarize tern-report.md", "1. Sales, line 3: Up 12%.", strong=True)
    assert (len(model.told), len(answer.sources), answer.support) == (1, 4, "unchecked")
    assert '"4. Staff, line 15: " line' in model.options.grammar


def test_a_weak_model_is_not_left_to_say_yes_or_no(answered):
    files = {"tmp.md": "Files in /var/tmp are kept over a reboot."}
    assert answered(files, "Is /var/tmp cleared on reboot?", "Yes.").answer.endswith(
        files["tmp.md"]
    )
    assert answered(files, "Is /var/tmp cleared on reboot?", "No.", strong=True).answer == "No."
