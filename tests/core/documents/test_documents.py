import codecs
import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inward import DocumentReader, UsageError, internalize
from inward.documents import Document, DocumentError, DocumentText, decode, decode_text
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


@pytest.mark.parametrize("encoding", list(SAVED_AS)[:4])
@pytest.mark.parametrize(
    "text", ["é", "ÀÉÎÕÜ", "\x1b[31mred\x1b[0m log", "x" * 300_000 + "é"], ids=len
)
def test_short_or_unusual_text_is_not_mistaken(encoding, text):
    assert decode_text(SAVED_AS[encoding](text), Path()) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1))
def test_any_unicode_text_survives(text):
    for encoding in list(SAVED_AS)[:4]:
        assert decode_text(SAVED_AS[encoding](text), Path()) == text


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0", b"\0", b"a\0\0\0\0\0bc"])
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


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Kopie zapasowe są przechowywane przez trzydzieści pięć dni."),
        ("cp1251", "Порт открыт каждый день с шести утра."),
        ("koi8_r", "Порт открыт каждый день с шести утра."),
        ("cp1252", "Le marché ouvre à neuf heures, même en été."),
        ("gbk", "港口每天早上六点开放，晚上十点关闭。"),
        ("shift_jis", "港は毎朝六時に開きます。"),
        ("utf-16-le", "The harbour opens at six."),
    ],
)
def test_a_guess_is_told_and_can_be_overridden(encoding, text):
    guessed = decode(text.encode(encoding), Path())
    assert (guessed.text, "guessed to be" in guessed.warnings[0]) == (text, True)
    assert decode(text.encode(encoding), Path(), encoding=encoding) == DocumentText(text)
    assert decode(text.encode(), Path(), encoding=encoding) == DocumentText(text)


def test_a_stray_byte_is_told_of():
    content = "Größe".encode() + b"\xe9"
    assert "--encoding" in decode(content, Path()).warnings[0]
    told = DocumentText(
        "Größe\ufffd", warnings="Bytes that are not utf-8 were replaced by \ufffd: 1."
    )
    assert decode(content, Path(), encoding="utf-8") == told
    assert decode(codecs.BOM_UTF8 + content, Path()).text == told.text


@pytest.mark.parametrize("name", ["klingon", "base64", "", "a\0"])
def test_an_unknown_encoding_is_wrong_usage(kernel, source, name):
    with pytest.raises(UsageError, match="no encoding"):
        Document(kernel, source, encoding=name)


def test_another_encoding_is_another_artifact_and_replays(kernel, source):
    source.write_bytes(b"\xe4")
    made = [
        internalize.create(
            kernel, Document(kernel, source, encoding=name), model="m", profile="upper"
        )
        for name in ("cp1251", "cp1252")
    ]
    assert [Path(m.artifact_path, "adapter.bin").read_text() for m in made] == ["Д", "Ä"]
    assert all(internalize.replay(kernel, m.artifact_id).success for m in made)


def test_gzip_is_unpacked_unless_it_is_cut_or_too_large(kernel, source):
    source.write_bytes(packed := gzip.compress(TEXT.encode()))
    assert Document(kernel, source).text == TEXT
    source.write_bytes(packed[:-9])
    with pytest.raises(DocumentError, match="damaged gzip"):
        _ = Document(kernel, source).text
    source.write_bytes(gzip.compress(b"a" * (1 << 20)) * 4000)
    with pytest.raises(DocumentError, match="unpacks to more than 268,435,456"):
        _ = Document(kernel, source).text


@pytest.mark.parametrize(
    "content", [codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8, b"\1\2\3\n"]
)
def test_a_mark_or_control_bytes_alone_are_no_text(kernel, source, content):
    source.write_bytes(content)
    with pytest.raises(DocumentError, match="is empty"):
        _ = Document(kernel, source).text


def test_utf8_with_a_stray_byte_is_named_as_a_possibility():
    [warning] = decode(
        "Die Bäckerei öffnet früh, außer im März.".encode() + b"\xa0", Path()
    ).warnings[:1]
    assert "--encoding utf-8" in warning
