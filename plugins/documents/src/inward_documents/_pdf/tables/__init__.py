"""Tables, from how their words line up and the order in which they were drawn.

Rules only tell how far a header reaches, so ruled, plain and scanned tables all go the same way.
"""
