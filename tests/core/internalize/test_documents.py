import codecs
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inward import DocumentReader
from inward.internalize import Document, DocumentError, decode_text
from support import plugin

TEXT = "Öffnungszeiten: 9–17 Uhr\n\n“Café” €5\n"
SAVED_AS = {
    "utf-8": lambda text: text.encode(),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16 little": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16 big": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("encoding", SAVED_AS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_the_same_text(kernel, source, encoding, line_end):
    source.write_bytes(SAVED_AS[encoding](TEXT.replace("\n", line_end)))
    assert Document(kernel, source).text == TEXT


@pytest.mark.parametrize("encoding", SAVED_AS)
@pytest.mark.parametrize(
    "text", ["é", "ÀÉÎÕÜ", "\x1b[31mred\x1b[0m log", "x" * 300_000 + "é"], ids=len
)
def test_short_or_unusual_text_is_not_mistaken(encoding, text):
    assert decode_text(SAVED_AS[encoding](text), Path()) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1))
def test_any_unicode_text_survives(text):
    for encoding in list(SAVED_AS)[:4]:
        assert decode_text(SAVED_AS[encoding](text), Path()) == text


@pytest.mark.parametrize(
    "content", [b"\x89PNG\r\n\x1a\n\0\0", "no mark".encode("utf-16-le"), "。".encode("shift_jis")]
)
def test_other_bytes_get_a_message_that_names_the_cause(content):
    with pytest.raises(DocumentError, match="binary, damaged, or text in another encoding"):
        decode_text(content, Path())


def test_a_huge_text_is_refused_unread(kernel, source):
    with source.open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(DocumentError, match="text may have 268,435,456"):
        _ = Document(kernel, source).text


@pytest.mark.parametrize("name", ["a.pdf", "A.DOCX", "a.html", "pdf-in-disguise.txt"])
def test_a_format_without_its_reader_gets_the_install_command(kernel, tmp_path, name):
    (tmp_path / name).write_text("%PDF-1.7" if "disguise" in name else "text")
    with pytest.raises(DocumentError) as refusal:
        _ = Document(kernel, tmp_path / name).text
    assert "install" in refusal.value.recovery
    assert "plugins/documents" in refusal.value.recovery


@pytest.mark.parametrize(
    ("read", "cause"), [(lambda _: 1 / 0, "ZeroDivision"), (Path.read_bytes, "bytes")]
)
def test_a_readers_failure_names_the_reader(make_kernel, source, read, cause):
    kernel = make_kernel(
        plugin("p", document_readers=[DocumentReader("odd", read, suffixes=".TXT")])
    )
    with pytest.raises(DocumentError, match=f"The odd reader cannot read .*{cause}"):
        _ = Document(kernel, source).text


def test_a_bad_byte_after_a_mark_is_not_taken_for_another_encoding():
    with pytest.raises(DocumentError, match="damaged"):
        decode_text("Größe".encode("utf-8-sig") + b"\xe9", Path())


@pytest.mark.parametrize(
    "content", [codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8, b"\1\2\3\n"]
)
def test_a_mark_or_control_bytes_alone_are_no_text(kernel, source, content):
    source.write_bytes(content)
    with pytest.raises(DocumentError, match="is empty"):
        _ = Document(kernel, source).text
