"""Each file here is written by a real library for its format."""

import gzip
import zipfile
from datetime import date

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from odf import opendocument
from odf import text as odf_text
from PIL import Image

from inward.documents import DocumentError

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


@pytest.mark.slow
def test_a_sheet_of_two_million_cells_is_read_with_a_warning(document, tmp_path):
    write_sheets(short := tmp_path / "short.xlsx")
    blanks = "".join(f'<row r="{n}">{"<c/>" * 1000}</row>' for n in range(9, 2100))
    with zipfile.ZipFile(short) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as long:
        for name in source.namelist():
            rows = blanks if name.endswith("sheet1.xml") else ""
            long.writestr(name, source.read(name).decode().replace("</sheetD", f"{rows}</sheetD"))
    read = document(tmp_path / "a.xlsx")
    assert read.text == document(short).text.replace("25%", "0.25")
    assert "without their formats" in read.warnings[0]


@pytest.mark.parametrize("suffix", [*WRITERS, "pdf", "docx", "html", "ipynb", "eml", "pdf.gz"])
@pytest.mark.parametrize("content", [b"", b"\0\1torn", b"PK\3\4\0", gzip.compress(b"\0")])
def test_a_broken_file_is_a_clear_error(text_of, tmp_path, suffix, content):
    (path := tmp_path / f"a.{suffix}").write_bytes(content)
    with pytest.raises(DocumentError, match=str(path)):
        text_of(path)
