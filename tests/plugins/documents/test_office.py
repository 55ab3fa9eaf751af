"""Each file here is written by a real library for its format."""

import gzip
import random
import re
import zipfile
from datetime import date

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from odf import dc, office, opendocument, style
from odf import text as odf_text
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from PIL import Image

from inward.documents import DocumentError
from support import flip_byte

IMAGE = Image.new("RGB", (40, 40), "white")


def test_a_word_document_keeps_headings_and_tables_in_order(text_of, tmp_path):
    document = docx.Document()
    document.add_heading("Größe", 1)
    document.add_paragraph("Use ").add_run("snake_case").bold = True
    for cell, text in zip(document.add_table(2, 2)._cells, ["a", "b", "1", "2"], strict=True):
        cell.text = text
    IMAGE.save(tmp_path / "image.png")
    document.add_picture(str(tmp_path / "image.png"))
    document.add_paragraph("The end.")
    document.save(tmp_path / "a.docx")
    table = "| a | b |\n| --- | --- |\n| 1 | 2 |"
    assert text_of(tmp_path / "a.docx") == f"# Größe\n\nUse snake_case\n\n{table}\n\nThe end."


def test_a_word_file_that_unpacks_to_too_much_is_refused(text_of, tmp_path):
    with zipfile.ZipFile(
        tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("word/document.xml", bytes(257 << 20))
    with pytest.raises(DocumentError, match="the limit is"):
        text_of(tmp_path / "a.docx")


def test_word_keeps_equations_fields_numbers_and_merged_cells(text_of, tmp_path):
    word = docx.Document()
    upright = "<m:r><m:rPr><m:sty m:val='p'/></m:rPr>"
    word.add_paragraph("Lift.", "List Number")
    word.add_paragraph("Rest.")
    word.add_paragraph("Lower.", "List Number")
    for markup in (
        f"<m:oMath {nsdecls('m')}><m:r><m:t>y</m:t></m:r>{upright}<m:t>=2x</m:t></m:r></m:oMath>",
        f"<w:fldSimple {nsdecls('w')} w:instr='DATE'><w:r><w:t>1 May</w:t></w:r></w:fldSimple>",
    ):
        word.add_paragraph("It is ")._p.append(parse_xml(markup))
    table = word.add_table(3, 2)
    table.cell(1, 0).merge(table.cell(2, 0))
    for place, text in {0: "Pier", 1: "Boat", 2: "East", 3: "Tern", 5: "Gull"}.items():
        table.cell(*divmod(place, 2)).text = text
    word.save(tmp_path / "a.docx")
    *paragraphs, rows = text_of(tmp_path / "a.docx").split("\n\n")
    assert paragraphs == ["1. Lift.", "Rest.", "2. Lower.", "It is y=2x", "It is 1 May"]
    assert rows.endswith("| East | Tern |\n| East | Gull |")


def test_a_picture_that_was_not_read_is_reported(document, tmp_path):
    IMAGE.save(tmp_path / "image.png")
    word = docx.Document()
    word.add_paragraph("See below.")
    word.add_picture(str(tmp_path / "image.png"))
    word.save(tmp_path / "a.docx")
    assert "not read: 1." in document(tmp_path / "a.docx").warnings[0]


def write_slides(path):
    slides = pptx.Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Tides", "Café at nine"
    slide.notes_slide.notes_text_frame.text = "Speak up"
    slides.save(path)
    return "## Tides\n\n- Café at nine\n\nSpeak up"


def write_sheets(path):
    book = openpyxl.Workbook()
    for row in (["Fleet"], [], ["boat", "built", "share"], ["A|B", date(2020, 5, 1), 0.25]):
        book.active.append(row)
    book.active["C4"].number_format = "0%"
    book.create_sheet("Crew").append(["Ada", 3])
    book.save(path)
    table = "| boat | built | share |\n| --- | --- | --- |\n| A\\|B | 2020-05-01 | 25% |"
    return f"## Sheet\n\nFleet\n\n{table}\n\n## Crew\n\n| Ada | 3 |\n| --- | --- |"


def write_open_document(path):
    writer = opendocument.OpenDocumentText()
    writer.text.addElement(odf_text.H(outlinelevel=1, text="Tides"))
    writer.text.addElement(odf_text.P(text="Café at nine"))
    writer.save(str(path))
    return "# Tides\n\nCafé at nine"


def write_book(path):
    items = "".join(
        f'<item id="{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in "ab"
    )
    spine = '<spine><itemref idref="b"/><itemref idref="a"/></spine>'
    root = '<rootfiles><rootfile full-path="c.opf"/></rootfiles>'
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": f"<container>{root}</container>",
        "c.opf": f"<package><manifest>{items}</manifest>{spine}</package>",
        "a.xhtml": "<html><body><p>Café at nine</p></body></html>",
        "b.xhtml": "<html><body><h1>Tides</h1></body></html>",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return "# Tides\n\nCafé at nine"


def write_rich_text(path):
    path.write_text(r"{\rtf1\ansi\ansicpg1251 \'c4\'e0, {\b caf\u233?}\par}")
    return "Да, café"


WRITERS = {
    "pptx": write_slides,
    "xlsx": write_sheets,
    "odt": write_open_document,
    "epub": write_book,
    "rtf": write_rich_text,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_is_read_also_gzipped_or_without_its_suffix(text_of, tmp_path, suffix):
    expected = WRITERS[suffix](path := tmp_path / f"a.{suffix}")
    (packed := tmp_path / f"A.{suffix.upper()}.GZ").write_bytes(gzip.compress(path.read_bytes()))
    (bare := tmp_path / "download").write_bytes(path.read_bytes())
    assert [text_of(path), text_of(packed), text_of(bare)] == [expected] * 3


def edited(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    members[name] = change(members[name].decode()).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in members.items():
            archive.writestr(each, content)
    return path


@pytest.mark.slow
def test_a_sheet_of_two_million_cells_keeps_its_formats(document, tmp_path):
    expected = write_sheets(path := tmp_path / "a.xlsx")
    blanks = "".join(f'<row r="{n}">{"<c/>" * 1000}</row>' for n in range(9, 2100))
    edited(
        path, "xl/worksheets/sheet1.xml", lambda xml: xml.replace("</sheetD", f"{blanks}</sheetD")
    )
    assert (document(path).text, document(path).warnings) == (expected, ())


def test_a_workbook_hides_nothing(document, tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Pier", "Fee", "Twice"], ["East", 0.1 + 0.2, "=B2*2"], [None, True]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet.row_dimensions[2].hidden = sheet.column_dimensions["B"].hidden = True
    sheet["B2"].comment = Comment("From May", "Jo")
    book.create_sheet("Old").append(
        [CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "5")), 1]
    )
    book["Old"].sheet_state = "hidden"
    book.save(path := tmp_path / "a.xlsx")
    assert document(path).text.split("\n\n") == [
        "## Sheet",
        "| Pier | Fee | Twice |\n| --- | --- | --- |\n| East | 0.3 | =B2*2 |\n| East | TRUE |  |",
        "Cell B2: [Comment by Jo: From May]",
        *("## Old (hidden)", "| 10^5^ | 1 |\n| --- | --- |"),
    ]
    assert (
        document(path)
        .warnings[0]
        .startswith("Formulas without a saved value are given as formulas: 1.")
    )


def test_an_essay_in_a_huge_merged_cell_is_given_once(text_of, tmp_path):
    (book := openpyxl.Workbook()).active["A1"] = "tide " * 2000
    book.save(path := tmp_path / "a.xlsx")
    merge = '</sheetData><mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>'
    edited(path, "xl/worksheets/sheet1.xml", lambda xml: xml.replace("</sheetData>", merge))
    assert text_of(path).count("tide") == 2000


def test_word_keeps_raised_type_comments_margins_and_its_title(document, tmp_path):
    word = docx.Document()
    word.core_properties.title = "Lease of the hall"
    paragraph = word.add_paragraph("At most 10")
    for digit in "12":
        paragraph.add_run(digit).font.superscript = True
    word.add_comment(paragraph.add_run(" cells."), "Now <more> & worse", author="Jo")
    word.sections[0].header.paragraphs[0].text = "Contract LK-5"
    page = f"<w:fldSimple {nsdecls('w')} w:instr='PAGE'><w:r><w:t>1</w:t></w:r></w:fldSimple>"
    word.sections[0].footer.add_paragraph("Page ")._p.append(parse_xml(page))
    word.sections[0].footer.add_paragraph("Valid until June")
    word.add_section().header.is_linked_to_previous = False
    word.sections[1].header.paragraphs[0].text = "Contract LK-5"
    word.save(path := tmp_path / "a.docx")
    assert document(path).text.split("\n\n") == [
        "[Header: Contract LK-5]",
        "At most 10^12^ cells. [Comment by Jo: Now <more> & worse]",
        "[Footer: Valid until June]",
    ]
    assert document(path).title == "Lease of the hall"


def test_words_numbers_are_those_that_word_shows(text_of, tmp_path):
    word, w = docx.Document(), nsdecls("w")
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="decimal"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, text in enumerate(["%1", "%1.%2"])
    )
    numbering = word.part.numbering_part.element
    numbering.insert(
        0, parse_xml(f'<w:abstractNum {w} w:abstractNumId="90">{levels}</w:abstractNum>')
    )
    numbering.append(parse_xml(f'<w:num {w} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    for n in (0, 1):
        link = f'<w:numPr {w}><w:ilvl w:val="{n}"/><w:numId w:val="90"/></w:numPr>'
        word.styles[f"Heading {n + 1}"].element.pPr.append(parse_xml(link))
    for level in (1, 2, 2, 1):
        word.add_heading("Rent", level)
    _, deleted, _ = (word.add_paragraph(text, "List Number") for text in ("First.", "", "Last."))
    deleted._p.pPr.append(parse_xml(f'<w:rPr {w}><w:del w:id="1" w:author="Jo"/></w:rPr>'))
    word.save(tmp_path / "a.docx")
    headings = ["# 1 Rent", "## 1.1 Rent", "## 1.2 Rent", "# 2 Rent"]
    assert text_of(tmp_path / "a.docx").split("\n\n") == [*headings, "1. First.\n2. Last."]


def test_an_open_document_keeps_its_comments_and_margins(text_of, tmp_path):
    writer = opendocument.OpenDocumentText()
    writer.masterstyles.addElement(master := style.MasterPage(name="S", pagelayoutname="L"))
    master.addElement(footer := style.Footer())
    footer.addElement(odf_text.P(text="Valid until June"))
    writer.text.addElement(paragraph := odf_text.P(text="Done in May."))
    paragraph.addElement(note := office.Annotation())
    note.addElement(dc.Creator(text="Jo")), note.addElement(odf_text.P(text="Now July."))
    writer.save(str(path := tmp_path / "a.odt"))
    assert text_of(path) == "Done in May. [Comment by Jo: Now July.]\n\n[Footer: Valid until June]"


def test_headings_that_are_items_of_a_list_are_numbered_as_they_show(text_of, tmp_path):
    writer, numbered = opendocument.OpenDocumentText(), odf_text.ListStyle(name="N")
    numbered.addElement(odf_text.ListLevelStyleNumber(level=1, numformat="1"))
    writer.styles.addElement(numbered)
    for depth in (1, 2, 2, 1):
        parent = writer.text
        for _ in range(depth):
            parent.addElement(listing := odf_text.List(stylename="N", continuenumbering=True))
            listing.addElement(parent := odf_text.ListItem())
        parent.addElement(odf_text.H(outlinelevel=depth, text="Rent"))
    writer.save(str(path := tmp_path / "a.odt"))
    assert text_of(path).split("\n\n") == ["# 1 Rent", "## 1.1 Rent", "## 1.2 Rent", "# 2 Rent"]


def raised_in_slides(path):
    write_slides(path)
    raised = '10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>5'
    edited(path, "ppt/slides/slide1.xml", lambda xml: xml.replace("nine", raised))


def raised_in_open_document(path):
    writer, raised = opendocument.OpenDocumentText(), style.Style(name="T", family="text")
    raised.addElement(style.TextProperties(textposition="super 58%"))
    writer.automaticstyles.addElement(raised)
    writer.text.addElement(paragraph := odf_text.P(text="Café at 10"))
    paragraph.addElement(odf_text.Span(stylename=raised, text="5"))
    writer.save(str(path))


def raised_in_book(path):
    write_book(path)
    edited(
        path,
        "a.xhtml",
        lambda xml: (
            "<head><title/></head><iframe/><p hidden=''/>" + xml.replace("nine", "10<sup>5</sup>")
        ),
    )


RAISED = {
    "pptx": raised_in_slides,
    "odt": raised_in_open_document,
    "epub": raised_in_book,
    "rtf": lambda path: path.write_text(r"{\rtf1 Caf\u233? at 10{\super\b0\u53?}\par}"),
}


@pytest.mark.parametrize("suffix", RAISED)
def test_raised_type_is_marked_in_each_format(text_of, tmp_path, suffix):
    RAISED[suffix](path := tmp_path / f"a.{suffix}")
    assert "Café at 10^5^" in text_of(path)


@pytest.mark.parametrize("suffix", ["pptx", "xlsx", "odt", "epub"])
def test_a_flipped_bit_never_changes_the_text_in_silence(document, tmp_path, suffix):
    expected = WRITERS[suffix](path := tmp_path / f"a.{suffix}")
    whole, dice, told = path.read_bytes(), random.Random(0), 0
    for trial in range(15):
        (copy := tmp_path / f"{trial}.{suffix}").write_bytes(whole)
        flip_byte(copy, dice.randrange(len(whole)))
        try:
            read = document(copy, cache=False)
            assert read.text == expected or "damaged" in read.warnings[0]
            told += bool(read.warnings)
        except DocumentError:
            told += 1
    assert told > 5


def test_a_part_that_breaks_off_is_named(document, tmp_path):
    word = docx.Document()
    word.add_paragraph("First."), word.add_paragraph("Second.")
    word.save(path := tmp_path / "a.docx")
    read = document(edited(path, "word/document.xml", lambda xml: xml.partition("Second")[0]))
    assert (read.text, read.warnings[0].endswith("word/document.xml.")) == ("First.", True)


@pytest.mark.parametrize(
    "suffix", [*WRITERS, "pdf", "docx", "html", "ipynb", "eml", "msg", "png", "pdf.gz"]
)
@pytest.mark.parametrize("content", [b"", b"\0\1torn", b"PK\3\4\0", gzip.compress(b"\0")])
def test_a_broken_file_is_a_clear_error(text_of, tmp_path, suffix, content):
    (path := tmp_path / f"a.{suffix}").write_bytes(content)
    with pytest.raises(DocumentError, match=str(path)):
        text_of(path)


def test_a_workbook_whose_elements_have_a_prefix_is_read_alike(text_of, tmp_path):
    expected = write_sheets(path := tmp_path / "a.xlsx")

    def prefixed(xml):
        return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")

    for name in ("xl/workbook.xml", "xl/worksheets/sheet1.xml"):
        edited(path, name, prefixed)
    assert text_of(path) == expected
