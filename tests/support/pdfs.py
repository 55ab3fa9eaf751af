"""PDFs whose words stand at given places."""

from fpdf import FPDF
from PIL import Image

IMAGE = Image.new("RGB", (40, 40), "white")


def drawn(path, *pages, outline=(), title=None):
    """A page is a list of pictures, of rules (x, y, x, y), and of (x, y, text, size, face).

    The size and the face, which is "bold" or "code", may be left out.
    """
    pdf = FPDF(unit="pt")
    if title:
        pdf.set_title(title)
    for number, page in enumerate(pages):
        pdf.add_page()
        for heading in (heading for heading, place in outline if place == number):
            pdf.start_section(heading)
        for item in page:
            if isinstance(item, Image.Image):
                pdf.image(item, 0, 0, pdf.w, pdf.h)
            elif not isinstance(item[2], str):
                pdf.line(*item)
            else:
                family = "courier" if "code" in item[4:] else "helvetica"
                pdf.set_font(family, "B" * ("bold" in item[4:]), item[3] if item[3:] else 10)
                pdf.text(*item[:3])
    pdf.output(str(path))
    return path


def column(x, *lines, top=200):
    return [(x, top + 12 * number, line) for number, line in enumerate(lines)]


def grid(places, *rows, top=200, step=16, face=""):
    """Each row's cells, drawn one after the other. A cell may have several lines."""
    items = []
    for row in rows:
        for x, cell in zip(places, row, strict=False):
            lines = enumerate(filter(None, cell.split("\n")))
            items += [(x, top + 11 * number, line, 10, face) for number, line in lines]
        top += step + 11 * max(cell.count("\n") for cell in row)
    return items
