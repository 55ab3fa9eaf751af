"""PDF, through PDFium. It gives characters and their places; the rest is worked out here."""
