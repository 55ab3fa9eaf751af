"""The steps of an answer: `find`, `lease` and `generate`. `Host` puts them in a row."""
