"""Amends an OpenDocument file: raised type, comments, margins, hidden rows and unsaved formulas."""

import re

from turbohtml import Element, Text

from inward_documents._office.amendments import Amendments, carried, comment, margin_lines
from inward_documents._office.archive import Archive, element, find, named

_CONTENT = "content.xml"
_NEEDS_AMENDING = re.compile(
    rb"text-position=|:annotation\b|:visibility=|:display=\"false|:formula=|</text:h></text:list-item"
)


def amend(archive: Archive, *, has_margins: bool) -> Amendments:
    done = Amendments()
    styles = archive.xml("styles.xml")
    if (
        _NEEDS_AMENDING.search(archive.read(_CONTENT))
        and (root := archive.xml(_CONTENT)) is not None
    ):
        _carry_scripts(root, styles)
        _insert_comments(root, done)
        _show_all(root)
        _number_headings(root, styles)
        done.changed[_CONTENT] = root
    for number in find(styles, ".//text:page-number | .//text:page-count"):
        number.extract()
    for label, lines in (("Header", done.before), ("Footer", done.after)) if has_margins else ():
        path = f".//style:master-page/*[starts-with(name(), 'style:{label.lower()}')]//text:p"
        lines += margin_lines(label, map(_text_of, find(styles, path)))  # noqa: PLW2901
    return done


def _carry_scripts(root: Element, styles: Element | None) -> None:
    shifts = {}
    for style in (*find(styles, ".//style:style"), *find(root, ".//style:style")):
        for shifted in find(style, "style:text-properties[@style:text-position]"):
            if not (position := shifted.attr("style:text-position") or "0").startswith("0"):
                shifts[style.attr("style:name")] = not position.startswith(("sub", "-"))
    for span in find(root, ".//text:span[not(*)]"):
        if (is_raised := shifts.get(span.attr("text:style-name"))) is not None:
            span.set_text(carried(span.text, is_raised=is_raised))


def _insert_comments(root: Element, done: Amendments) -> None:
    for note in named(root, "annotation"):
        author = next((creator.text for creator in named(note, "creator")), None)
        said = comment(" ".join(map(_text_of, find(note, ".//text:p"))), author)
        if find(note, "parent::text:p | parent::text:h | parent::text:span"):
            note.replace_with(Text(f" {said} "))
        elif beside := find(note, "parent::table:table-cell[@office:value-type='string']/text:p"):
            beside[-1].append(Text(f" {said}"))
            note.extract()
        else:
            done.after.append(said)
            note.extract()


def _number_headings(root: Element, styles: Element | None) -> None:
    """Headings that came from Word are items of lists, which anydoc counts wrongly."""
    decimal = "text:list-level-style-number[@text:level='1' and @style:num-format='1']"
    lists = (
        each for tree in (styles, root) for each in find(tree, f".//text:list-style[{decimal}]")
    )
    counters: dict[str | None, list[int]] = {each.attr("style:name"): [] for each in lists}
    for outer in find(root, ".//text:list[.//text:h and not(.//text:p or ancestor::text:list)]"):
        if (counter := counters.get(outer.attr("text:style-name"))) is None:
            continue
        for heading in find(outer, ".//text:h"):
            if find(heading, "parent::text:list-item"):
                depth = len(find(heading, "ancestor::text:list"))
                counter[:] = [*counter, *[1] * (depth - 1 - len(counter)), 0][:depth]
                counter[-1] += 1
                heading.insert(0, Text(f"{'.'.join(map(str, counter))} "))
            outer.insert_before(heading)
        outer.extract()


def _show_all(root: Element) -> None:
    for hidden in find(root, ".//*[@table:visibility]"):
        hidden.attrs["table:visibility"] = "visible"
    for hidden in find(root, ".//style:table-properties[@table:display]"):
        hidden.attrs["table:display"] = "true"
    for cell in find(root, ".//table:table-cell[@table:formula and not(text:p or @office:value)]"):
        cell.append(formula := element("<text:p/>", prefix="text"))
        formula.set_text((cell.attr("table:formula") or "").removeprefix("of:"))


def _text_of(paragraph: Element) -> str:
    for gap in find(paragraph, ".//text:tab | .//text:s | .//text:line-break"):
        gap.replace_with(Text(" "))
    return paragraph.text
