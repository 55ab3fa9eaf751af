"""A reader runs once for each content."""

import os
import time

import pytest

from inward import DocumentReader
from inward.documents import Document, DocumentText
from inward.storage import Stamp
from support import flip_byte, plugin


@pytest.fixture
def read(make_kernel, tmp_path):
    def reader(path, encoding):
        read.calls += 1
        return DocumentText(f"{path.read_text()} \udce9", warnings="A page is lost.")

    def read(name="a.odd", version="1", **options):
        declared = DocumentReader(
            "odd", reader, suffixes=".odd", version=version, takes_encoding=True
        )
        kernel = make_kernel(plugin("p", document_readers=[declared]))
        document = Document(kernel, tmp_path / name, **options)
        return document.text, document.warnings

    read.calls = 0
    for name in ("a.odd", "copy.odd"):
        (tmp_path / name).write_text("nine")
    return read


def test_the_same_content_is_read_once_wherever_it_lies(read):
    assert read() == read() == read("copy.odd") == ("nine \udce9", ("A page is lost.",))
    assert read.calls == 1


def test_an_edit_another_version_or_another_encoding_reads_it_again(read, tmp_path):
    read(), read(version="2"), read(encoding="koi8-r")
    (tmp_path / "a.odd").write_text("five")
    assert (read()[0], read.calls) == ("five \udce9", 4)


@pytest.mark.parametrize("offset", [0, 40, -5])
def test_a_damaged_text_is_never_given(read, home, offset):
    first = read()
    flip_byte(*home.glob("texts/*"), offset)
    assert (read(), read(), read.calls) == (first, first, 2)


def test_without_the_cache_nothing_is_created(read, home):
    read(cache=False)
    assert not home.exists()


@pytest.mark.parametrize(
    ("age", "is_whole_second", "is_settled"),
    [(0.0, False, False), (0.5, False, True), (0.5, True, False), (3.5, True, True)],
)
def test_a_stamp_is_trusted_after_a_tick_of_its_own_file_system(
    monkeypatch, age, is_whole_second, is_settled
):
    then = 1_700_000_000 * 10**9 + (not is_whole_second)
    monkeypatch.setattr(time, "time_ns", lambda: then + int(age * 10**9))
    assert Stamp(1, then, 5).is_settled == Stamp(1, 5, then).is_settled == is_settled


def test_a_stamp_shows_an_edit_that_keeps_the_size_and_the_date(source):
    before = Stamp.of(os.stat(source))
    time.sleep(0.03)
    flip_byte(source)
    assert Stamp.of(os.stat(source)) != before
