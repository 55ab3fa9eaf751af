"""Small helpers that several layers share. The kernel itself needs none of them."""
