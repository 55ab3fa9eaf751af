"""An EPUB: its chapters in their order, each read as the HTML that it is."""

from inward.documents import DocumentError, DocumentText
from inward_documents._html import read_chapter
from inward_documents._office.amendments import about_pictures
from inward_documents._office.archive import Archive, named
from inward_documents._titles import real_title


def read(archive: Archive) -> DocumentText:
    roots = named(archive.xml("META-INF/container.xml"), "rootfile")
    name = (roots[0].attr("full-path") if roots else None) or "META-INF/container.xml"
    if (package := archive.xml(name)) is None:
        archive.damaged[name] = None
        raise archive.refusal()
    files = {
        item.attr("id"): archive.resolve(name, item.attr("href") or "")
        for item in named(package, "item")
    }
    chapters = [files.get(entry.attr("idref"), name) for entry in named(package, "itemref")]
    locked = named(archive.xml("META-INF/encryption.xml"), "CipherReference")
    if {archive.resolve("", each.attr("URI") or "") for each in locked} & set(chapters):
        raise DocumentError(
            f"{archive.path} is locked by its seller.", recovery="Get a copy without DRM."
        )
    archive.damaged |= dict.fromkeys(c for c in chapters if c not in archive.names or c == name)
    found = [read_chapter(archive.read(chapter)) for chapter in chapters if chapter != name]
    title = next((real_title(title.text) for title in named(package, "title")), None)
    text = "\n\n".join(filter(None, (title and f"# {title}", *(text for text, _ in found))))
    return DocumentText(text, warnings=about_pictures(sum(n for _, n in found)), title=title)
