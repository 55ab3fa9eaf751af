"""`python -m inward`."""

from inward.cli import main

main()
