"""The built-in commands, one module each, imported only when chosen."""
