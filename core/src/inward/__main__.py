"""`python -m inward`."""

from _inward_launcher import main

main()
