"""Each file here is written by a real library for its format."""

import zipfile

import docx
import pytest
from fpdf import FPDF
from PIL import Image

import inward_documents
from inward.internalize import Document, DocumentError

IMAGE = Image.new("RGB", (40, 40), "white")


@pytest.fixture
def text_of(make_kernel):
    return lambda path: Document(make_kernel(inward_documents), path).text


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


def test_a_scanned_pdf_is_refused_as_such(text_of, tmp_path):
    with pytest.raises(DocumentError, match="scanned"):
        text_of(write_pdf(tmp_path / "a.pdf", IMAGE, IMAGE))


def test_a_scanned_page_among_others_is_marked(text_of, tmp_path):
    path = write_pdf(tmp_path / "a.pdf", "text", IMAGE)
    assert text_of(path) == "text\n\f[Page 2 is an image with no text.]"


def test_only_a_password_for_opening_stops_the_reader(text_of, tmp_path):
    assert text_of(write_pdf(tmp_path / "a.pdf", "text", password="")) == "text"
    with pytest.raises(DocumentError, match="protected by a password"):
        text_of(write_pdf(tmp_path / "b.pdf", "text", password="secret"))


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
        archive.writestr("word/document.xml", bytes(65 << 20))
    with pytest.raises(DocumentError, match="the limit is"):
        text_of(tmp_path / "a.docx")


@pytest.mark.parametrize(
    ("encoding", "declared"),
    [
        ("utf-8", ""),
        ("utf-8-sig", ""),
        ("utf-16", ""),
        ("cp1252", ""),
        ("cp1252", "ISO-8859-1"),
        ("utf-8", "latin1"),
        ("mac-roman", "macintosh"),
    ],
)
def test_html_gives_what_a_reader_sees(text_of, tmp_path, encoding, declared):
    meta = declared and f'<meta charset="{declared}">'
    page = f"""<!doctype html><head>{meta}<style>p {{}}</style>
    <script>alert(1)</script></head><h2>Café – menu</h2><!-- note --><p hidden>secret</p>
    <p>Fish&nbsp;&amp; <a href="/chips">chips</a><ul><li>one<li>two</ul>"""
    (tmp_path / "a.html").write_bytes(page.replace("\n", "\r\n").encode(encoding))
    assert text_of(tmp_path / "a.html") == "## Café – menu\n\nFish & chips\n\n- one\n- two"


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.html"])
@pytest.mark.parametrize("content", [b"", b"\0\1torn"])
def test_a_broken_file_is_a_clear_error(text_of, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DocumentError, match=name):
        text_of(tmp_path / name)


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("10<sup>3</sup> l of H<sub>2</sub>O", "10^3^ l of H~2~O"),
        ("<header>Room 1</header><main>2 beds</main><footer>3</footer>", "Room 1\n\n2 beds\n\n3"),
        ("<p>shown<p style='color:red; DISPLAY: none'>not", "shown"),
    ],
)
def test_html_never_runs_figures_together(text_of, tmp_path, page, text):
    (tmp_path / "a.html").write_text(page)
    assert text_of(tmp_path / "a.html") == text


def test_endless_nesting_is_named_as_the_cause(text_of, tmp_path):
    (tmp_path / "a.html").write_text("<font>x" * 5000)
    with pytest.raises(DocumentError, match="nested hundreds deep"):
        text_of(tmp_path / "a.html")
