import pytest

from support.pdfs import column, drawn, grid

PLACES = 50, 200, 300, 400
HEADER = ["Date", "Item", "Paid in", "Paid out"]
ROWS = [
    ["3 May", "Raffle", "140.00", ""],
    ["9 May", "Hall", "", "85.00"],
    ["12 May", "Tea", "", "6.00"],
]


@pytest.fixture
def tables(text_of, tmp_path):
    def read(*pages):
        blocks = text_of(drawn(tmp_path / "a.pdf", *pages)).replace("\f", "\n").split("\n\n")
        lines = [block.strip().split("\n") for block in blocks if "| --- " in block]
        return [
            [[c.strip() for c in row[1:-1].split("|")] for row in (a, *b)] for a, _, *b in lines
        ]

    return read


def test_blank_cells_keep_their_place(tables):
    assert tables(grid(PLACES, HEADER, *ROWS)) == [[HEADER, *ROWS]]


def test_a_column_may_have_nothing_but_its_name(tables):
    assert tables(grid(PLACES, HEADER, *ROWS[1:], ROWS[2])) == [[HEADER, *ROWS[1:], ROWS[2]]]


def test_a_cell_of_several_lines_stays_one(tables):
    rows = [
        ["Tern", "Sails at\nnine", "Leith"],
        ["Gull", "Stays", "Bergen or\nOslo"],
        ["Auk", "Sunk", "Hull"],
    ]
    page = grid(PLACES, ["Boat", "Plan", "Port"], top=184, face="bold") + grid(PLACES, *rows)
    [[_, *found]] = tables(page)
    assert found == [[cell.replace("\n", " ") for cell in row] for row in rows]


FIGURES = [
    *grid((50, 240, 320, 400, 480), ["", "2031", "2030", "2031", "2030"], top=200),
    *grid(
        (50, 215, 240, 295, 320, 400, 480),
        ["Sales", "$", "1,200", "$", "(900)", "3,100", "2,800"],
        top=220,
    ),
    *grid((50, 240, 320, 400, 480), ["Costs", "1,000", "1,100", "2,000", "2,100"], top=236),
]
NAMES = [
    f"{months} Months Ended July 1, {year}" for months in ("Three", "Nine") for year in (2031, 2030)
]


@pytest.mark.parametrize(
    "above",
    [
        grid((245, 408), ["Three Months Ended", "Nine Months Ended"], top=172)
        + grid((277, 437), ["July 1,", "July 1,"], top=184),
        grid((251, 416), ["Three Months Ended", "Nine Months Ended"], top=172)
        + grid((314, 474), ["July 1,", "July 1,"], top=184),
    ],
    ids=["centred", "at the right"],
)
def test_stacked_headers_join_and_the_sign_and_the_unit_stay(tables, above):
    intro = (50, 140, "The following table shows what was sold in each period (in millions):")
    assert tables([intro, *above, *FIGURES]) == [
        [
            ["(in millions)", *NAMES],
            ["Sales", "$1,200", "$(900)", "3,100", "2,800"],
            ["Costs", "1,000", "1,100", "2,000", "2,100"],
        ]
    ]


def test_a_rule_tells_how_far_a_header_reaches(tables):
    page = [(305, 180, "Losses"), (195, 184, 430, 184)]
    page += grid(
        (*PLACES, 500), ["Boat", "Low", "Mid", "High", "Age"], ["Tern", *"1234"], ["Auk", *"5678"]
    )
    assert tables(page)[0][0] == ["Boat", "Losses Low", "Losses Mid", "Losses High", "Age"]


def test_a_table_that_goes_on_over_a_page_keeps_its_header(tables):
    assert (
        tables(grid(PLACES, HEADER, *ROWS, top=600), grid(PLACES, *ROWS)) == [[HEADER, *ROWS]] * 2
    )


def test_a_table_after_prose_does_not_take_the_header_of_the_page_before(tables):
    prose = column(
        50,
        "The other club",
        top=150,
    )
    _, second = tables(grid(PLACES, HEADER, *ROWS, top=600), prose + grid(PLACES, *ROWS))
    assert second == [[""] * 4, *ROWS]


def test_a_second_header_starts_a_second_table(tables):
    first, second = (
        [["", *years], ["Sales", "1", "2"], ["Costs", "3", "4"]]
        for years in (("2031", "2030"), ("2029", "2028"))
    )
    assert tables(grid(PLACES, *first, *second)) == [first, second]


@pytest.mark.parametrize(
    "page",
    [
        grid((50, 70), *([f"{n}.", "Coil the rope and stow it."] for n in range(1, 6))),
        grid((50, 90, 500), *([f"1.{n}", "Knots . . . . . . . .", str(n)] for n in range(1, 6))),
        grid((50, 150, 250), *(["drwx", "root", str(n)] for n in range(5)), face="code")
        + column(50, "That is what the command lists for each of the folders.", top=400),
        column(50, *["anchor", "berth", "cleat", "davit"])
        + column(200, *["eddy", "fluke", "galley", "helm"])
        + column(350, *["inlet", "jib", "keel", "lee"]),
        [
            (x, 200 + 14 * n, "12")
            for n in range(5)
            for x in (50 + 9 * n, 140 + 37 * n, 420 - 23 * n)
        ],
    ],
    ids=["list", "contents", "listing", "index", "chart"],
)
def test_what_only_lines_up_is_no_table(tables, page):
    assert tables(page) == []


def test_a_sign_that_follows_its_figure_stays_with_it(tables):
    rows = [
        ["Item", "Net", "Gross", "Count"],
        *([name, "12,00 £", "14,28 £", "3"] for name in ("Oar", "Rope")),
    ]
    assert tables(grid(PLACES, *rows)) == [rows]


def test_only_the_sentence_above_a_table_gives_its_unit(tables):
    prose = column(
        50, "Visitors are counted in millions. These are the prices that they pay.", top=170
    )
    assert tables(prose + grid(PLACES, HEADER, *ROWS))[0][0] == HEADER
