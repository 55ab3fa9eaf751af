"""The steps from a question to its answer, which `path` calls in a row."""
