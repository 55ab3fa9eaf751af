import re

import pytest
from fpdf import FPDF

from inward.documents import DocumentError
from support import flip_byte
from support.pdfs import IMAGE, column, drawn


def write_pdf(path, *pages, password=None):
    pdf = FPDF()
    pdf.set_font("helvetica")
    if password is not None:
        pdf.set_encryption(owner_password="owner", user_password=password)
    for page in pages:
        pdf.add_page()
        if page is IMAGE:
            pdf.image(IMAGE)
        else:
            pdf.multi_cell(0, text=page)
    pdf.output(str(path))
    return path


@pytest.mark.parametrize("name", ["a.pdf", "A.PDF", "download"])
def test_a_pdf_gives_its_pages(text_of, tmp_path, name):
    path = write_pdf(tmp_path / name, "Größe: 5\nsecond line", "", "third page")
    assert text_of(path) == "Größe: 5\nsecond line\n\f\n\fthird page"


def test_only_a_password_for_opening_stops_the_reader(text_of, tmp_path):
    assert text_of(write_pdf(tmp_path / "a.pdf", "text", password="")) == "text"
    with pytest.raises(DocumentError, match="protected by a password"):
        text_of(write_pdf(tmp_path / "b.pdf", "text", password="secret"))


def by_hand(path, content, *, widgets=(), letters="", page=""):
    """The codes from A on mean these `letters`."""
    pairs = " ".join(
        f"<{65 + n:02x}> <{text.encode('utf-16-be').hex()}>" for n, text in enumerate(letters)
    )
    cmap = f"1 begincodespacerange <00> <ff> endcodespacerange {len(letters)} beginbfchar {pairs}"
    fields = " ".join(f"{7 + n} 0 R" for n in range(len(widgets)))
    objects = [
        f"/Type/Catalog /Pages 2 0 R /AcroForm<</Fields[{fields}]>>",
        "/Type/Pages /Kids[3 0 R] /Count 1",
        f"/Type/Page /Parent 2 0 R /MediaBox[0 0 600 800] /Contents 4 0 R /Annots[{fields}] "
        f"/Resources<</Font<</F 5 0 R>>>> {page}",
        (f"BT /F 10 Tf {content} ET",),
        f"/Type/Font /Subtype/Type1 /BaseFont/Helvetica {'/ToUnicode 6 0 R' if letters else ''}",
        (f"{cmap} endbfchar",),
        *(f"/Type/Annot {widget}" for widget in widgets),
    ]
    bodies = (
        f"<<{item}>>"
        if isinstance(item, str)
        else f"<</Length {len(item[0])}>>stream\n{item[0]}\nendstream"
        for item in objects
    )
    numbered = "".join(f"{n} 0 obj\n{body}\nendobj\n" for n, body in enumerate(bodies, start=1))
    path.write_text(f"%PDF-1.4\n{numbered}trailer<</Root 1 0 R>>\n%%EOF")
    return path


def test_what_was_filled_in_stands_beside_its_label(text_of, tmp_path):
    box = "/Subtype/Widget /FT/Btn /AP<</N<</Yes 4 0 R>>>>"
    widgets = [
        "/Subtype/Widget /FT/Tx /T(a) /V(C-12) /Rect[150 695 250 712]",
        f"{box} /T(b) /V/Yes /AS/Yes /Rect[30 678 42 690]",
        f"{box} /T(c) /V/Off /AS/Off /Rect[30 658 42 670]",
        "/Subtype/Widget /FT/Ch /Ff 131072 /T(d) /V(n) /Opt[[(n)(Norway)]] /Rect[150 635 250 652]",
        "/Subtype/FreeText /Contents(Ada) /Rect[50 600 150 615]",
    ]
    labels = "50 700 Td (Cabin:)Tj 0 -20 Td (Meals)' (Pets)' (Country)' (Signed by)'"
    labels = labels.replace(")'", ")Tj 0 -20 Td")
    text = text_of(by_hand(tmp_path / "a.pdf", labels, widgets=widgets))
    assert text == "Cabin: C-12\n[x] (ticked) Meals\n[ ] Pets\nCountry Norway\nSigned by\nAda"


def test_a_flattened_forms_values_find_their_labels(text_of, tmp_path):
    page = column(50, "Cabin:", "Deck:", "Guest:") + column(150, "C-12", "4", "Ada")
    assert text_of(drawn(tmp_path / "a.pdf", page)) == "Cabin: C-12\nDeck: 4\nGuest: Ada"


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (("Order AB-", "1200 now"), "Order AB-1200 now"),
        (("They re-", "cover sofas"), "They re-cover sofas"),
        (("The village co-", "op"), "The village co-op"),
        (("They recover, and re-", "cover fast"), "They recover, and recover fast"),
        (("An air-", "tight, oil-", "fired oven"), "An airtight, oil-fired oven"),
        (("The main-", "tenance of pre-", "and post-war"), "The maintenance of pre- and post-war"),
        (("Die Ver-", "waltung der EU-", "Staaten"), "Die Verwaltung der EU-Staaten"),
        (("An e-mail, on-line, is on-", "line"), "An e-mail, on-line, is on-line"),
    ],
)
def test_real_hyphens_stay_and_soft_ones_go(text_of, tmp_path, lines, text):
    assert text_of(drawn(tmp_path / "a.pdf", column(50, *lines))) == text


LEFT = column(50, "The harbour opens at", "six in the morning and", "closes again at dusk.")
RIGHT = column(300, "Boats must leave their", "berths before the tide", "has begun to turn.")


@pytest.mark.parametrize(
    "page", [LEFT + RIGHT, RIGHT + LEFT, sorted(LEFT + RIGHT, key=lambda item: item[1])]
)
def test_columns_are_read_in_turn_however_they_were_drawn(text_of, tmp_path, page):
    expected = " ".join(text for _, _, text in LEFT + RIGHT)
    assert text_of(drawn(tmp_path / "a.pdf", page)).split() == expected.split()


def test_a_tables_rows_stay_whole(text_of, tmp_path):
    rows = [(f"run the tool {n}", f"does the job number {n}.") for n in "abcd"]
    page = [(50 + 250 * x, 200 + 12 * y, row[x]) for y, row in enumerate(rows) for x in (0, 1)]
    assert text_of(drawn(tmp_path / "a.pdf", page)) == "\n".join(map(" ".join, rows))


def test_a_page_that_lies_on_its_side_is_read_upright(text_of, tmp_path):
    content = "0 1 -1 0 100 50 Tm (first line here)Tj 0 -12 Td (second line)Tj 0 -40 Td (apart)Tj"
    path = by_hand(tmp_path / "a.pdf", content, page="/Rotate 90")
    assert text_of(path) == "first line here\nsecond line\n\napart"


def test_right_to_left_text_is_in_the_order_of_reading(text_of, tmp_path):
    visual = "(.DCB \\(red car\\) 35 BCA)"  # as it stands on the page, from the left
    path = by_hand(tmp_path / "a.pdf", f"50 700 Td {visual}Tj", letters="שלום")
    assert text_of(path) == "שול 35 (red car) לום."


def test_running_lines_go_but_what_differs_on_each_page_stays(text_of, tmp_path):
    pages = [
        [
            (50, 40, "Harbour rules"),
            (50, 70, f"Invoice {700 + 9 * n}"),
            (50, 200, f"Rule {word}."),
            (50, 810, f"Page {n + 1} of 3"),
        ]
        for n, word in enumerate(["one", "two", "three"])
    ]
    text = text_of(drawn(tmp_path / "a.pdf", *pages))
    assert (
        " ".join(text.split())
        == "Invoice 700 Rule one. Invoice 709 Rule two. Invoice 718 Rule three."
    )


def test_headings_come_from_the_outline_or_the_type_and_never_from_a_shell(text_of, tmp_path):
    page = [
        (50, 150, "Manual", 20),
        *column(50, "2.1 Setup", "Run this as the root user:", "# make"),
    ]
    text = text_of(drawn(tmp_path / "a.pdf", page, outline=[("Setup", 0)]))
    assert text == "## Manual\n\n# 2.1 Setup\n\nRun this as the root user:\n # make"


def test_a_footer_with_the_pages_number_goes_wherever_it_stands(text_of, tmp_path):
    pages = [
        [
            (50, 200, f"Rule {word}."),
            (50, 300 + 90 * n, f"Tern Inc. | Q3 2031 Form 10-Q | {n + 16}"),
        ]
        for n, word in enumerate(["one", "two", "three"])
    ]
    assert text_of(drawn(tmp_path / "a.pdf", *pages)) == "Rule one.\n\fRule two.\n\fRule three."


def test_text_outside_the_page_is_left_out(text_of, tmp_path):
    page = [(50, 200, "The pool opens."), (700, 200, "The sauna closes."), (50, -40, "Draft")]
    assert text_of(drawn(tmp_path / "a.pdf", page)) == "The pool opens."


@pytest.mark.parametrize(
    ("base", "rise", "small", "text"),
    [
        ("It is 10", 4, "5", "It is 10^5^ a day"),
        ("On the 1", 4, "st", "On the 1st a day"),
        ("Less CO", -2, "2", "Less CO2 a day"),
        ("It is 101", -2, "2", "It is 101~2~ a day"),
    ],
)
def test_small_type_never_joins_a_number(text_of, tmp_path, base, rise, small, text):
    content = f"50 700 Td ({base})Tj /F 6 Tf {rise} Ts ({small})Tj /F 10 Tf 0 Ts ( a day)Tj"
    assert text_of(by_hand(tmp_path / "a.pdf", content)) == text


def test_code_keeps_its_lines_and_an_option_its_definition(text_of, tmp_path):
    page = [
        (50, 150, "To build all of the parts at once, use this:"),
        (60, 180, "for part in a b; do   # both", 10, "code"),
        (72, 192, "make well-", 10, "code"),
        (60, 204, "done", 10, "code"),
        (50, 240, "--quiet", 10, "code"),
        (70, 258, "Prints nothing."),
        (50, 270, "--force", 10, "code"),
        (70, 288, "Asks nothing."),
    ]
    assert text_of(drawn(tmp_path / "a.pdf", page)).split("\n\n")[1:] == [
        "```\nfor part in a b; do   # both\n  make well-\ndone\n```",
        "--quiet\nPrints nothing.",
        "--force\nAsks nothing.",
    ]


@pytest.mark.parametrize(
    ("stated", "title"),
    [("Rules of 2031", "Rules of 2031"), ("Microsoft Word - a.doc", "Harbour"), (None, "Harbour")],
)
def test_the_title_is_the_stated_one_or_else_the_first_pages(document, tmp_path, stated, title):
    path = drawn(tmp_path / "a.pdf", [(50, 100, "Harbour", 20), *LEFT], title=stated)
    assert document(path).title == title


def test_a_flipped_bit_in_a_pages_content_is_told_with_that_page(document, tmp_path):
    whole = drawn(tmp_path / "a.pdf", LEFT, RIGHT, LEFT[:1]).read_bytes()
    assert document(tmp_path / "a.pdf").warnings == ()
    start = [found.end() for found in re.finditer(rb">>\nstream\n", whole)][1]
    for offset in range(start, whole.index(b"\nendstream", start), 9):
        (path := tmp_path / f"{offset}.pdf").write_bytes(whole)
        flip_byte(path, offset)
        assert document(path).warnings[-1].endswith("on these pages: 2.")


@pytest.mark.parametrize("word", [b"/Contents", b"/FlateDecode", b">>\nstream"])
def test_a_page_that_has_lost_its_content_is_told_from_a_blank_one(document, tmp_path, word):
    path = drawn(tmp_path / "a.pdf", LEFT, [], RIGHT)
    assert document(path).warnings == ()
    flip_byte(path, path.read_bytes().index(word) + 5)
    assert "on these pages: 1" in document(path).warnings[-1]


def test_a_last_sentence_with_a_running_number_is_no_footer(text_of, tmp_path):
    pages = [
        [(50, 200, f"Dear guest {n},"), (50, 260, f"Your room is number {n}.")] for n in range(1, 5)
    ]
    assert text_of(drawn(tmp_path / "a.pdf", *pages)).count("Your room") == 4
