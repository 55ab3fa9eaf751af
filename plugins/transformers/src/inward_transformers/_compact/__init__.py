"""The `kv-compact` profile.

The model repeats the document, which shows what each entry of its state is worth (`_rehearsal`).
The best stay, and the others merge into a few (`_selection`). What is left is rounded and
entropy-coded (`_codec`), and is read from equal blocks (`_blocks`).
"""
