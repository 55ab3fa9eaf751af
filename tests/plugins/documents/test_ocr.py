"""With the real OCR models, on pages that are rendered here."""

import pypdfium2
import pytest
from PIL import Image

import inward_ask
import inward_documents
from inward.documents import Document, DocumentError, Reading
from inward_ask import collections
from inward_ask.retrieval import search
from inward_documents import _ocr, _pictures
from inward_documents._pdf import reading as pdf
from support.pdfs import IMAGE, column, drawn, grid

LINES = "The harbour gate opens at nine.", "Boats must leave before the tide turns."
TYPED = column(50, "This page was typed, and is about the lighthouse.")


@pytest.fixture
def scan(tmp_path):
    def render(items=None):
        path = drawn(
            tmp_path / "original.pdf",
            items or [(50, 60 + 20 * n, line) for n, line in enumerate(LINES)],
        )
        return pypdfium2.PdfDocument(path)[0].render(200 / 72).to_pil()

    return render


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0, 3, 90, 180, 268])
def test_a_picture_is_read_however_it_lies(document, scan, tmp_path, angle):
    top = scan().crop((0, 0, 900, 400))
    top.rotate(angle, Image.BICUBIC, expand=True, fillcolor="white").save(tmp_path / "a.png")
    read = document(tmp_path / "a.png")
    assert (read.text.split(), read.sections[0].is_ocr) == (" ".join(LINES).split(), True)


@pytest.mark.slow
def test_a_scanned_table_keeps_its_blank_cells(text_of, scan, tmp_path):
    rows = (
        ["Item", "Paid in", "Paid out"],
        ["Raffle", "140.00", ""],
        ["Hall", "", "85.00"],
        ["Tea", "", "16.00"],
    )
    scan(grid((50, 150, 250), *rows, top=50, step=20)).crop((0, 0, 900, 400)).save(
        tmp_path / "a.jpg"
    )
    assert text_of(tmp_path / "a.jpg").endswith("| Hall |  | 85.00 |\n| Tea |  | 16.00 |")


@pytest.mark.slow
def test_in_a_folder_a_source_from_ocr_says_so_and_a_landscape_is_no_loss(
    make_kernel, scan, tmp_path
):
    (folder := tmp_path / "folder").mkdir()
    last = column(50, "The keeper of the lighthouse lives ashore.")
    drawn(folder / "mixed.pdf", TYPED, [scan()], last)
    Image.linear_gradient("L").save(folder / "sky.png")
    kernel = make_kernel(inward_documents, inward_ask)
    gate, lighthouse = (search(kernel, word, source=folder) for word in ("gate", "lighthouse"))
    assert str(gate.passages[0].source) == f"{folder / 'mixed.pdf'}, page 2 (read by OCR)"
    assert sorted((p.pages, p.ocr) for p in lighthouse.passages) == [((1, 1), None), ((3, 3), None)]
    held = collections.contents(kernel, collections.for_sources(kernel, [folder]))
    assert (held.warnings, "found no text" in held.skipped[str(folder / "sky.png")]) == ({}, True)


@pytest.mark.slow
def test_it_shows_progress_and_goes_on_after_an_interruption(
    make_kernel, scan, tmp_path, home, monkeypatch
):
    path, kernel = drawn(tmp_path / "a.pdf", [scan()], [scan(TYPED)]), make_kernel(inward_documents)
    monkeypatch.setattr("inward.documents._document._QUIET_SECONDS", 0)

    def interrupt(label, done, total, *, unit):
        if (label, done, total) == ("Recognizing the text of a.pdf", 1, 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        _ = Document(kernel, path, progress=interrupt).text
    [kept] = home.glob("texts/*")
    before = kept.stat()
    assert ("gate" in (text := Document(kernel, path).text), "lighthouse" in text) == (True, True)
    assert (kept.stat().st_ino, kept.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.fixture
def without_ocr(monkeypatch):
    """The readers are then called here, since a child process would find it installed."""
    monkeypatch.setattr(_ocr, "version", lambda: None)


@pytest.mark.parametrize("page", [[IMAGE], [IMAGE, (200, 400, "Scanned with a phone")]])
def test_without_the_extra_a_scan_is_refused_or_marked_with_its_name(without_ocr, tmp_path, page):
    with pytest.raises(DocumentError, match="scanned") as refusal:
        pdf.read(drawn(tmp_path / "a.pdf", page, page), reading=Reading())
    assert "`ocr`" in refusal.value.recovery
    mixed = pdf.read(drawn(tmp_path / "b.pdf", TYPED, page), reading=Reading())
    assert "[Page 2 is an image with no text.]" in mixed.text
    assert mixed.warnings[0].startswith("Scanned pages were not read: 2. The extra `ocr`")


def test_without_the_extra_a_picture_gets_the_command_that_installs_it(without_ocr, tmp_path):
    IMAGE.save(tmp_path / "a.png")
    with pytest.raises(DocumentError) as refusal:
        _pictures.read(tmp_path / "a.png", reading=Reading())
    assert "install" in refusal.value.recovery
    assert "inward-documents[ocr] @ " in refusal.value.recovery


@pytest.mark.slow
def test_a_scans_typed_stamps_stay_beside_what_is_recognized(text_of, scan, tmp_path):
    stamps = [(30, 20 + 800 * n, f"Filed {n} " + "with the harbour office " * 4) for n in (0, 1)]
    text = text_of(drawn(tmp_path / "a.pdf", [scan(), *stamps]))
    assert (text.count("Filed"), LINES[1] in text) == (2, True)


@pytest.mark.slow
def test_a_long_picture_in_sixteen_bits_is_read(text_of, scan, tmp_path):
    (long := Image.new("L", (800, 9000), 250)).paste(scan().crop((0, 100, 800, 300)), (0, 8000))
    long.convert("I").point(lambda shade: 200 * shade + 9000).convert("I;16").save(
        tmp_path / "a.tif"
    )
    assert text_of(tmp_path / "a.tif").split() == " ".join(LINES).split()
