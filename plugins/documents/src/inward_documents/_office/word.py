"""Amends a Word document: raised type, comments, margins, numbers and deleted paragraphs."""

import re
from collections.abc import Iterator
from html import escape

from turbohtml import Element

from inward_documents._office.amendments import Amendments, carried, comment, margin_lines
from inward_documents._office.archive import Archive, element, find

_NEEDS_AMENDING = re.compile(rb"<w:(vertAlign|commentReference|del|moveFrom|rStyle)\b")
_SPECIAL_MARGIN = re.compile(rb'erReference w:type="(first|even)" r:id="(\w+)"')
_TELLING_STYLE = re.compile(rb'<w:vertAlign w:val="su|<w:ilvl w:val="[1-8]" ?/>\s*<w:numId')
_PAGE_FIELD = re.compile(r"\s*(PAGE|NUMPAGES|SECTIONPAGES)\b")


def amend(archive: Archive) -> Amendments:
    main = next((n for kind, n in archive.related("").values() if kind == "officeDocument"), "")
    links, done = archive.related(main), Amendments()
    by_kind = dict(links.values())
    name = by_kind.get("styles", "")  # it is often larger than the text
    styles = archive.xml(name) if _TELLING_STYLE.search(archive.read(name)) else None
    comments = {
        each.attr("w:id"): comment(" ".join(_paragraphs(each)), each.attr("w:author"))
        for each in find(archive.xml(by_kind.get("comments", "")), "w:comment")
    }
    for name in (main, by_kind.get("footnotes", ""), by_kind.get("endnotes", "")):
        if _NEEDS_AMENDING.search(archive.read(name)) and (root := archive.xml(name)) is not None:
            _carry_scripts(root, styles)
            _insert_comments(root, comments)
            _drop_deleted_paragraphs(root)
            done.changed[name] = root
    numbering = None if styles is None else archive.xml(name := by_kind.get("numbering", ""))
    if numbering is not None and _link_levels(numbering, styles):
        done.changed[name] = numbering
    hidden = _unused_margins(archive.read(main), archive.read(by_kind.get("settings", "")))
    shown = [part for link, part in links.items() if link not in hidden]
    for label, lines in (("Header", done.before), ("Footer", done.after)):
        roots = (archive.xml(name) for kind, name in shown if kind == label.lower())
        lines += margin_lines(label, (text for root in roots for text in _paragraphs(root)))  # noqa: PLW2901
    return done


def _unused_margins(body: bytes, settings: bytes) -> set[str]:
    """Word keeps the header of a first or an even page also when that is switched off."""
    is_used = {b"first": b"<w:titlePg" in body, b"even": b"<w:evenAndOddHeaders" in settings}
    return {link.decode() for kind, link in _SPECIAL_MARGIN.findall(body) if not is_used[kind]}


def _carry_scripts(root: Element, styles: Element | None) -> None:
    for place in ("superscript", "subscript"):
        is_set = f"w:rPr/w:vertAlign/@w:val='{place}'"
        ids = {style.attr("w:styleId") for style in find(styles, f"w:style[{is_set}]")}
        uses = (use for use in find(root, ".//w:rStyle") if use.attr("w:val") in ids)
        styled = [text for use in uses for text in find(use, f"../../self::*[not({is_set})]/w:t")]
        for text in (*find(root, f".//w:r[{is_set}]/w:t"), *styled):
            text.set_text(carried(text.text, is_raised=place == "superscript"))


def _insert_comments(root: Element, comments: dict[str | None, str]) -> None:
    for reference in find(root, ".//w:commentReference"):
        if said := comments.get(reference.attr("w:id")):
            markup = f'<w:t xml:space="preserve"> {escape(said)}</w:t>'
            reference.replace_with(element(markup, prefix="w"))


def _drop_deleted_paragraphs(root: Element) -> None:
    """Or each would take a number of its list."""
    is_deleted = "w:pPr/w:rPr/w:del or w:pPr/w:rPr/w:moveFrom"
    has_text = ".//w:t[not(ancestor::w:del or ancestor::w:moveFrom)]"
    for paragraph in find(root, f".//w:p[({is_deleted}) and not({has_text})]"):
        paragraph.extract()


def _link_levels(numbering: Element, styles: Element | None) -> bool:
    """anydoc knows a style's level only if the level names the style. Says if any now does."""
    lists = {each.attr("w:abstractNumId"): each for each in find(numbering, "w:abstractNum")}
    by_id = {
        each.attr("w:numId"): lists.get(_value(each, "w:abstractNumId"))
        for each in find(numbering, "w:num")
    }
    has_changed = False
    for style in find(styles, "w:style[w:pPr/w:numPr/w:ilvl]"):
        depth = _value(style, "w:pPr/w:numPr/w:ilvl")
        for level in find(
            by_id.get(_value(style, "w:pPr/w:numPr/w:numId")), "w:lvl[not(w:pStyle)]"
        ):
            if level.attr("w:ilvl") == depth:
                link = f'<w:pStyle w:val="{escape(style.attr("w:styleId") or "")}"/>'
                level.append(element(link, prefix="w"))
                has_changed = True
    return has_changed


def _value(parent: Element, path: str) -> str | None:
    return next((child.attr("w:val") for child in find(parent, path)), None)


def _paragraphs(root: Element | None) -> Iterator[str]:
    """Their text, without page numbers."""
    for paragraph in find(root, ".//w:p[not(ancestor::w:p)]"):
        text, is_page_number = "", False
        for node in find(paragraph, ".//w:r/*[not(ancestor::*[name()='mc:Fallback'])]"):
            if node.tag == "w:instrText":
                is_page_number = is_page_number or bool(_PAGE_FIELD.match(node.text))
            elif node.tag == "w:fldChar" and node.attr("w:fldCharType") == "end":
                is_page_number = False
            elif node.tag == "w:t" and not is_page_number:
                fields = find(node, "ancestor::w:fldSimple")
                if not any(_PAGE_FIELD.match(each.attr("w:instr") or "") for each in fields):
                    text += node.text
            elif node.tag in ("w:tab", "w:ptab", "w:br"):
                text += " "
        yield text
