"""Amends a PowerPoint presentation: raised type and comments."""

import re

from inward_documents._office.amendments import Amendments, carried, comment
from inward_documents._office.archive import Archive, find, named

_SHIFTED = re.compile(rb'baseline="-?[1-9]')


def amend(archive: Archive) -> Amendments:
    done, deck = Amendments(), "ppt/presentation.xml"
    for name in archive.names:
        is_slide = name.startswith(("ppt/slides/", "ppt/notesSlides/"))
        if (
            is_slide
            and _SHIFTED.search(archive.read(name))
            and (root := archive.xml(name)) is not None
        ):
            for test, is_raised in ((">0", True), ("<0", False)):
                for text in find(root, f".//a:r[a:rPr/@baseline{test}]/a:t"):
                    text.set_text(carried(text.text, is_raised=is_raised))
            done.changed[name] = root
    parts = archive.related(deck)
    authors = {
        author.attr("id"): author.attr("name")
        for kind, name in parts.values()
        if kind in ("commentAuthors", "authors")
        for author in find(archive.xml(name), "*")
    }
    for number, slide in enumerate(find(archive.xml(deck), "p:sldIdLst/p:sldId"), start=1):
        _, name = parts.get(slide.attr("r:id") or "", ("", ""))
        for notes in (own for kind, own in archive.related(name).values() if kind == "comments"):
            for each in find(archive.xml(notes), "*"):
                said = " ".join(text.text for text in (*named(each, "text"), *named(each, "p")))
                done.after.append(
                    f"Slide {number}: {comment(said, authors.get(each.attr('authorId')))}"
                )
    return done
