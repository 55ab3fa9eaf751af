"""The commands for asking: their arguments, and how they draw."""
