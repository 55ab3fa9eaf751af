"""Answers from tables. The parrot gives the query; a real model does in the engine's tests."""

import sqlite3

import pytest

from inward_ask import Check, Verdict
from inward_ask._tables import database
from inward_ask._tables.cells import typed
from inward_ask._tables.finding import Found, Row
from inward_ask._tables.prompt import query_in
from support import plugin

CRATES = "Crate,Weight,Sent\n" + "".join(
    f"c{n},{n % 7},{n % 28 + 1} May 2031\n" for n in range(700)
)
REPORT = """Results (in millions):

| | Three months | |
| - | - | - |
| | 2030 | 2031 |
| Net sales | $1,200 | $1,350 |
| Net income (loss) | (20) | 67 |
"""


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,234.50", "(20)", "\u22125", "n/a", "USD 5000"], [1234.5, -20, -5, None, 5000]),
        (["5%", "(20%)"], [5, -20]),
        (["$2M", "$900K", "$500"], [2_000_000, 900_000, 500]),
        (["$900m", "$2B"], [900_000_000, 2_000_000_000]),
        (["1st", "2nd", "13th"], [1, 2, 13]),
        (["2 kg", "500 g"], ["2 kg", "500 g"]),
        (["5/13/2031 1:00 pm", "10/2/2031 9:00"], ["2031-05-13 13:00", "2031-10-02 09:00"]),
        (["1.234,5", "2,25", "1 000"], [1234.5, 2.25, 1000]),
        (["2.5 million", "7^a^"], [2_500_000, 7]),
        (["4 May 2031", "Dec. 1, 2030", "2029-02-03"], ["2031-05-04", "2030-12-01", "2029-02-03"]),
        (["04/05/2031", "13/05/2031"], ["2031-05-04", "2031-05-13"]),
        (["04/05/2031", "05/13/2031"], ["2031-04-05", "2031-05-13"]),
        (["00123", "00456"], ["00123", "00456"]),
        (["1", "two", "three"], ["1", "two", "three"]),
    ],
)
def test_a_column_is_typed_as_people_write(cells, values):
    assert typed(cells, prefers_decimal_comma=False).values == values


def test_dates_that_can_be_read_either_way_stay_text_and_say_so():
    kind, _, doubt = typed(["04/05/2031", "06/07/2031"], prefers_decimal_comma=False)
    assert (kind, doubt) == ("TEXT", "may have the day or the month first")


@pytest.mark.parametrize("name", ["", "crates.csv"])
def test_a_sum_is_over_the_whole_table_without_its_row_of_totals(answered, model, name):
    query = "SELECT SUM(weight) FROM t WHERE sent >= '2031-05-01'"
    files = {"crates.csv": f"{CRATES}Total,2100,\n"}
    answer = answered(
        files, "What is the total weight?", f"```sql\n{query};", strong=True, name=name
    )
    [source] = answer.sources
    assert (answer.answer, answer.responder, answer.support) == ("2,100", "table", "unchecked")
    assert (source.query, source.lines, source.quote_lines) == (query, (2, 702), (2, 9))
    assert 'column ::= "crate" | "weight" | "sent"' in model.options.grammar


def test_an_extreme_comes_with_its_row_and_is_spelled_as_there(answered):
    files = {"t.csv": "\ufeffOrder;Preis\r\nTee;2,50 €\r\n\r\nTorte;1.200,00 €\r\n"}
    answer = answered(files, "highest Preis", "SELECT MAX(preis) FROM t", strong=True)
    assert (answer.answer, answer.sources[0].quote) == ("1.200,00 €", "Torte;1.200,00 €")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT colour FROM t",
        "SELECT crate FROM t WHERE weight = 99",
        "SELECT COUNT(*) FROM t WHERE crate = 'x'",
        "No.",
    ],
)
def test_after_a_query_that_fails_the_model_gets_the_rows(answered, model, query):
    answer = answered({"crates.csv": CRATES}, "What is the average weight?", query, strong=True)
    assert (answer.responder, answer.support, len(model.told)) == ("model", "doubtful", 2)


def test_a_weak_model_gets_the_rows_and_its_sum_is_doubted(answered):
    answer = answered({"crates.csv": CRATES}, "What is the total weight?", "6")
    assert (answer.support, answer.verdicts[-1].check) == ("doubtful", "sums")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "ATTACH 'other' AS other",
        "PRAGMA writable_schema = 1",
        "SELECT load_extension('x')",
        "SELECT zeroblob(1e9) || 'x'",
        "SELECT COUNT(*) FROM t a, t b, t c, t d, t e",
    ],
)
def test_a_query_only_reads_and_not_for_long(query, monkeypatch):
    monkeypatch.setattr(database, "SECONDS", 0.05)
    table = database.Database(Found("a,b\n", [Row(f"{n},x", n) for n in range(200)], ""))
    with pytest.raises(sqlite3.Error):
        table.run(query, 1)
    assert table.run("SELECT COUNT(*) FROM t WHERE b = 'X' AND b LIKE '%x'", 1) == [(200,)]
    table.close()


@pytest.mark.parametrize(
    "written", ["ORDER BY price LIMIT 1", "ORDER BY price ASC LIMIT 1", "ORDER BY time LIMIT 1"]
)
def test_the_least_is_no_empty_cell_and_no_time_that_is_spelled_first(written):
    rows = "Pear,4,10:02", "Fig,n/a,", "Plum,2,9:58", "Lime,3,1:02:03"
    table = database.Database(Found("name,price,time\n", [Row(row, 0) for row in rows], ""))
    assert table.run(query_in("SELECT name FROM t " + written), 1) == [("Plum",)]
    table.close()


def test_a_column_of_several_units_is_not_ranked(answered):
    query = "SELECT name FROM t ORDER BY size DESC LIMIT 1;"
    answer = answered(
        {"disks.csv": "name,size\nold,900 MB\nnew,2 GB\n"},
        "Which size is the largest?",
        query,
        strong=True,
    )
    assert (answer.responder, "several units" in "".join(answer.warnings)) == ("model", True)


def test_any_title_makes_a_columns_name():
    table = database.Database(Found('Order,,2031,"a""; --",Order\n', [Row("1,2,3,4,5", 0)], ""))
    assert [c.name for c in table.columns] == ["order_2", "item", "c2031", "a", "order_3"]
    table.close()


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was the net income in 2031?", "Net income (loss) (in millions): 67 (2031)"),
        ("net sales", "Net sales (in millions): $1,200 (Three months 2030); $1,350 (2031)"),
    ],
)
def test_a_weak_model_is_spared_a_lookup(answered, model, question, expected):
    assert (answered({"report.md": REPORT}, question).answer, model.told) == (expected, [])


@pytest.mark.parametrize(
    ("rows", "query", "expected", "remark"),
    [
        ("Rent,100\nFood,200\nTotal costs,300", "SUM(cost)", "300", "totals were left out: 1."),
        ("Shell,1\nTotal,5\nBP,2", "COUNT(*)", "3", "that the model wrote."),
        ("a,1\nb,1\nc,1\nd,1\ne,see below", "SUM(cost)", "4", "count as empty: 1."),
        ("a,0.00001\nb,0.00002", "AVG(cost)", "1.5e-05", "wrote."),
        ("20%,$20\n10%,$20", "cost, name", "$20, 20%\n$20, 10%", "wrote."),
    ],
)
def test_a_result_is_exact_and_tells_what_was_left_out(answered, rows, query, expected, remark):
    files, query = {"costs.csv": f"Name,Cost\n{rows}\n"}, f"SELECT {query} FROM t"
    answer = answered(files, "Sum up the costs", query, strong=True)
    assert (answer.answer, answer.support_reason[-len(remark) :]) == (expected, remark)


def test_a_query_does_not_leak_past_a_replacing_check(answered):
    check = Check(
        "hide", lambda *seen: Verdict("replaced", "Hidden.", reply=seen[2]), may_replace=True
    )
    query, guard = "SELECT weight FROM t WHERE crate = 'c3'", plugin("guard", checks=[check])
    answer = answered({"crates.csv": CRATES}, "weight of c3", query, guard, strong=True)
    assert (answer.answer, answer.sources[0].query) == ("3", None)
