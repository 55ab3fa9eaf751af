"""By words alone. What needs the reranker is with the search plugin's tests."""

import pytest

import inward_ask
from inward_ask.retrieval import search, surroundings
from support.folders import write

FILLER = "".join(
    f"## Week {n}\n\n{'We looked at the hull and wrote down the weather. ' * 20}\n\n"
    for n in range(5)
)


@pytest.fixture
def found(make_kernel, tmp_path):
    def run(files, query, **options):
        folder = write(tmp_path / "docs", files)
        return search(make_kernel(inward_ask), query, source=folder, **options).passages

    return run


@pytest.mark.parametrize(
    ("query", "wrong", "right"),
    [
        ("3.1.2", "Release 3.2.1 has 1 fix, for 2 of 3.", "The release 3.1.2 repairs the export."),
        ("Who has 10.0.3.12?", "Who has 10.0.12.3?", "node4 is at 10.0.3.12"),
        ("on 2031-05-04", "On 2031-04-05 it rained.", "It was dry on 2031-05-04, all day long."),
        ("mail to jo@example.org", "Mail to jo: see example.org.", "Write to jo@example.org."),
        ("what does -D do", "-d deletes a branch.", "-D deletes any branch, merged or not."),
        ("--force", "Force, force and force again.", "With --force it asks nothing."),
        ('"red boat"', "The boat is red, a red red hull.", "We have sold the red boat at last."),
        ("retry failed uploads", "// Shows the uploads.", "function retryFailedUploads(q) {}"),
    ],
)
def test_exact_things_match_exactly(found, query, wrong, right):
    assert found({"a.txt": wrong, "b.txt": right}, query)[0].text == right


@pytest.mark.parametrize(
    "opening",
    [
        "---\naliases: [the ketch, Bluebell]\n---\n# Our boat\n\n",
        "---\naliases:\n  - the ketch\n  - 'Bluebell'\ntags: [a]\n---\n",
        "# Bluebell\n\n# Upkeep\n\n",
        "# Boats\n\nOurs.\n\nBluebell\n========\n\n",
    ],
    ids=["aliases", "aliases as a list", "title", "outer heading"],
)
def test_a_chunk_is_found_by_what_its_document_is_about(found, opening):
    ending = "## Insurance\n\nThe policy costs {} euros a year."
    files = {
        "1.md": f"# Van\n\n{FILLER}{ending.format(300)}",
        "2.md": opening + FILLER + ending.format(640),
    }
    assert "640 euros" in found(files, "What does the insurance for Bluebell cost?")[0].quote


def test_copies_count_once_and_name_their_other_places(found, tmp_path):
    files = {f"{n}/rules.md": "Guests may park in the yard." for n in range(5)}
    first, second = found(
        files | {"extra.md": "Other guests park on Mill Lane."}, "Where may guests park?"
    )
    assert sorted([first.path, *first.also_in]) == [str(tmp_path / "docs" / name) for name in files]
    assert (second.text, second.also_in) == ("Other guests park on Mill Lane.", None)


def test_a_question_about_two_subjects_gets_a_passage_for_each(found):
    files = {
        f"tern{n}.md": f"Tern spent {n} on rope, and Tern did spend more on rope." for n in range(4)
    }
    files["gull.md"] = "Gull reports on many things this year. It did spend 9 on rope."
    first, second = found(files, "What did Tern and Gull each spend on rope?", limit=2)
    assert (first.text[:4], second.text[:4]) == ("Tern", "Gull")


def test_a_command_is_quoted_with_all_of_its_lines(found):
    listing = "```\ngit stash. Then\n\ngit pull --rebase\n```"
    assert (
        listing
        in found({"a.md": f"To update, use this:\n\n{listing}\n\nDone."}, "git pull")[0].quote
    )


OPTIONS = """## Options

-f, --force: Reset the branch. It may exist already. Work is lost. Old commits become unreachable.

-m, --move: Move/rename a branch, together with its reflog.

-M: Shortcut for --move --force.
"""


@pytest.mark.parametrize(
    ("query", "line"), [("rename a branch", 5), ("which commits become unreachable", 3)]
)
def test_an_option_is_quoted_with_its_description_and_no_other(found, query, line):
    [passage] = found({"manual.md": OPTIONS}, query)
    assert (passage.quote, passage.quote_lines) == (OPTIONS.splitlines()[line - 1], (line, line))
    assert (passage.lines, str(passage.source)[-6:]) == ((1, 7), f"line {line}")


def test_a_long_example_is_quoted_whole_after_what_it_does(found):
    lines = "".join(f"tool step --number {n}. Done\n\n# and then\n" for n in range(14))
    example = f"To rewind the tape, do this.\n\n```\n{lines}```"
    [passage] = found({"manual.md": f"Tapes are long.\n\n{example}\n\nThe end."}, "rewind")
    assert passage.quote == example


def test_a_row_far_down_a_table_has_its_header_its_unit_and_its_line(found):
    rows = "".join(f"| Depot {n} | {n + 4662} |\n" for n in range(900))
    text = f"Sales by depot\n\n(in millions)\n\n| place | sales |\n| --- | --- |\n{rows}"
    passage = found({"report.md": text}, "depot 777")[0]
    assert (passage.quote, passage.quote_lines) == ("| Depot 777 | 5439 |", (784, 784))
    assert (passage.table_header, passage.table_unit) == ("| place | sales |", "(in millions)")


def test_a_row_that_the_question_names_beats_prose_with_the_same_words(found):
    table = "| | 2031 |\n| - | - |\n| Tern's other income, net | 3 |\n| Net income (loss) | 67 |"
    files = {"tern.md": table, "tern-notes.md": "Other income, net: net interest income of Tern."}
    assert found(files, "What was Tern's net income?")[0].quote == "| Net income (loss) | 67 |"


def test_a_small_table_is_quoted_for_its_caption(found):
    rows = "| Raw materials | 10 |\n| Finished goods | 17 |"
    text = f"Inventories were as follows:\n\n| | 2031 |\n| - | - |\n{rows}\n"
    assert found({"report.md": text}, "inventories")[0].quote == rows


def test_an_option_that_the_question_names_gets_its_own_entry(found):
    text = f"{OPTIONS}\n--keep: Like --force. With --force, it does what --force does."
    assert found({"manual.md": text}, "what does --force do")[0].quote.startswith("-f, --force: Re")


def test_a_terminal_shows_an_example_in_its_own_lines(cli, tmp_path):
    write(tmp_path / "docs", {"a.md": "To update,\nrun:\n\n```sh\ngit stash\ngit pull\n```"})
    shown = cli("search", "--format=text", "--source", tmp_path / "docs", "--", "update").stdout
    assert [line.strip() for line in shown.splitlines()[-3:]] == [
        "To update, run:",
        "git stash",
        "git pull",
    ]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("2.4GHz", "Use the 2.4GHz band."),
        ("2.4.1", "Fixed in v2.4.1 at last."),
        ("v2.4.1", "Fixed in 2.4.1 at last."),
        ("2031-06-17", "It failed at 2031-06-17T10:00:01Z."),
        ("2022-2023", "It was built in 2023."),
        ("2024", "The budget of FY2024."),
    ],
)
def test_a_figure_is_found_where_it_touches_letters(found, query, text):
    assert [p.text for p in found({"a.txt": text, "b.txt": "Tea."}, query)] == [text]


def test_a_question_about_two_together_is_not_taken_apart(found):
    files = {f"{n}.md": f"{n} signed its first partnership in 2010." for n in ("Tern", "Gull")}
    files["both.md"] = "Tern and Gull signed their partnership on 3 May 2021."
    assert (
        found(files, "When did Tern and Gull sign their partnership?")[0].text == files["both.md"]
    )


def test_prose_above_a_table_is_no_unit(found):
    text = "It is used in thousands of schools.\n\n| plan | price |\n| - | - |\n| Pro | 12 |"
    assert found({"a.md": text}, "price of Pro")[0].table_unit is None


def test_many_copies_do_not_crowd_out_another_file(found):
    files = {f"{n}/LICENSE.txt": "The license gives no refunds." for n in range(260)}
    files["terms.md"] = "Under this license of ours, we make refunds within a month of the sale."
    copy, other = found(files, "license refunds")
    assert (len(copy.also_in), other.text) == (20, files["terms.md"])


@pytest.mark.parametrize("path", ["[draft] plan.md", ".", "{folder}/[draft] plan.md"])
def test_a_path_narrows_as_it_is_written(found, tmp_path, path):
    only = path.format(folder=tmp_path / "docs")
    assert len(found({"[draft] plan.md": "We sail at dawn."}, "sail", only=only)) == 1


def test_reading_on_passes_sections_that_open_alike(make_kernel, tmp_path):
    sections = (f"## Meeting\n\nAll were present. {f'Item {n} was heard. ' * 99}" for n in range(5))
    path = write(tmp_path / "docs", {"log.md": "\n\n".join(sections)}) / "log.md"
    kernel, quote = make_kernel(inward_ask), "Item 0"
    for _ in range(4):
        last = surroundings(kernel, str(path), quote, source=path.parent, before=0)[-1]
        quote = last.quote
    assert "Item 4" in last.text
