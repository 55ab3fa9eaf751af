import pytest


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


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("10<sup>3</sup> l of H<sub>2</sub>O", "10^3^ l of H~2~O"),
        ("<header>Room 1</header><main>2 beds</main><footer>3</footer>", "Room 1\n\n2 beds\n\n3"),
        ("<table><tr><td><h1>Menu</h1><td>Fish<td>Chips</table>", "# Menu\n\nFish\n\nChips"),
        ("<input type=checkbox checked>Meals <input value=4>", "[x] Meals 4"),
        ("<p>shown<p style='color:red; DISPLAY: none'>not", "shown"),
    ],
)
def test_html_never_runs_figures_together(text_of, tmp_path, page, text):
    (tmp_path / "a.html").write_text(page)
    assert text_of(tmp_path / "a.html") == text


def test_merged_cells_speak_for_each_place(text_of, tmp_path):
    rows = "<tr><th>Pier<th colspan=2>Boat<tr><td rowspan=2>East<td>a<br>b<td>1<tr><td>c<td>2<sup>3"
    (tmp_path / "a.html").write_text(f"<table><caption>Berths</caption>{rows}</table>After")
    table = "| Pier | Boat | Boat |\n| --- | --- | --- |\n| East | a b | 1 |\n| East | c | 2^3^ |"
    assert text_of(tmp_path / "a.html") == f"Berths\n\n{table}\n\nAfter"


@pytest.mark.parametrize(
    ("declared", "codec", "text"),
    [("gb2312", "gbk", "镕化"), ("iso-2022-jp", "iso2022_jp", "天気"), ("koi8-r", "koi8_r", "Да")],
)
@pytest.mark.parametrize("before", [0, 3000])
def test_a_declared_charset_is_read_as_by_a_browser(
    document, tmp_path, declared, codec, text, before
):
    page = f"<head><!--{' ' * before}--><meta charset={declared}></head>{text}"
    (tmp_path / "a.html").write_bytes(page.encode(codec))
    read = document(tmp_path / "a.html")
    assert (read.text, read.warnings) == (text, ())


def test_an_undeclared_charset_is_guessed_aloud_or_given(document, tmp_path):
    (path := tmp_path / "a.html").write_bytes("<p>Порт открыт с шести утра.".encode("cp1251"))
    assert "Windows-1251" in document(path).warnings[0]
    given = document(path, encoding="cp1251")
    assert (given.text, given.warnings) == ("Порт открыт с шести утра.", ())


def test_tags_that_are_never_closed_lose_no_line(text_of, tmp_path):
    (tmp_path / "a.html").write_text("<font>x<br>" * 5000)
    assert text_of(tmp_path / "a.html").split("\n") == ["x"] * 5000


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            "<dl><dt>-m<dt>--move<dd><p>Moves it.<p>Or not.<dt>-M<dd>Forces.</dl>",
            "-m, --move: Moves it.\n\nOr not.\n\n-M: Forces.",
        ),
        (
            "<dl><div><dt><code>ls</code>:</dt><dd><div><p>Lists.</div></dd></div></dl>",
            "`ls`: Lists.",
        ),
        ("<dl><dt>Allergy<dd> <dt>Drug<dd>None</dl>", "Allergy:\n\nDrug: None"),
        ("<math><mfrac><mn>1</mn><msup><mn>10</mn><mn>5</mn></msup></mfrac></math>", "(1)/(10^5^)"),
        ("It is <span style='white-space:pre;white-space:pre-wrap'>9</span>.", "It is 9."),
        ("<pre>if a:\n    b</pre>", "```\nif a:\n    b\n```"),
        ("<div class=literallayout>if a:\n    b</div>", "```\nif a:\n    b\n```"),
    ],
)
def test_a_term_stays_with_its_definition_and_code_keeps_its_lines(text_of, tmp_path, page, text):
    (tmp_path / "a.html").write_text(page)
    assert text_of(tmp_path / "a.html") == text


@pytest.mark.parametrize(
    ("name", "content", "title"),
    [
        ("a.html", "<title>Tide\ntables</title><h1>May</h1>", "Tide tables"),
        ("a.html", "<h1>May</h1>", "May"),
        ("a.md", "---\nalias: b\n---\n# May\n", "May"),
        ("a.sh", "# a comment", None),
    ],
)
def test_a_title_is_stated_or_opens_the_text(document, tmp_path, name, content, title):
    (tmp_path / name).write_text(content)
    assert document(tmp_path / name).title == title
