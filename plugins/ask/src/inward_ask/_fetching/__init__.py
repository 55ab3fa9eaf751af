"""Sources that are named by an address."""
