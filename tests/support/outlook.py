"""Writes Outlook's .msg: properties as small streams in a compound file."""

import struct

_END, _FREE, _IS_TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD
_SECTOR, _MINI = 512, 64


def message(subject, body, attachments):
    texts = {
        0x001A: "IPM.Note",
        0x0037: subject,
        0x1000: body,
        0x0C1A: "Jörg",
        0x0C1F: "j@example.org",
    }
    counts = struct.pack("<8x4I8x", 0, len(attachments), 0, len(attachments))
    tree = _properties(counts, texts)
    for number, (name, content) in enumerate(attachments.items()):
        tree[f"__attach_version1.0_#{number:08X}"] = _properties(
            bytes(8), {0x3705: 1, 0x3707: name, 0x3701: content}
        )
    return _compound(tree)


def _properties(head, values):
    streams = {}
    for key, value in values.items():
        kind = {int: 0x0003, str: 0x001F, bytes: 0x0102}[type(value)]
        content = value.encode("utf-16-le") if isinstance(value, str) else value
        head += struct.pack("<HHIQ", kind, key, 6, value if kind == 3 else len(content))
        if kind != 3:
            streams[f"__substg1.0_{key:04X}{kind:04X}"] = content
    return streams | {"__properties_version1.0": head}


def _compound(tree):
    """Every stream must be under 4,096 bytes, and all of them under 60,000."""
    entries, small, small_table = [["Root Entry", 5, _FREE, _FREE, 0, 0]], bytearray(), []

    def store(parent, children):
        before = None
        for name, value in children.items():
            entries.append(entry := [name, 2, _FREE, _FREE, 0, 0])
            (before or parent)[2 if before else 3] = len(entries) - 1
            before = entry
            if isinstance(value, dict):
                entry[1] = 1
                store(entry, value)
            else:
                entry[4:] = _chain(small_table, small, value, _MINI), len(value)

    store(entries[0], tree)
    table, body = [_IS_TABLE], bytearray()
    entries[0][4:] = _chain(table, body, small, _SECTOR), len(small)
    links = _numbers(small_table)
    first_link = _chain(table, body, links, _SECTOR)
    listing = b"".join(
        struct.pack(
            "<64sHBBIII36xIQ", n.encode("utf-16-le"), 2 * len(n) + 2, k, 1, _FREE, r, c, s, z
        )
        for n, k, r, c, s, z in entries
    )
    first_entry = _chain(table, body, listing, _SECTOR)
    facts = (
        0x3E,
        3,
        0xFFFE,
        9,
        6,
        0,
        1,
        first_entry,
        0,
        4096,
        first_link,
        len(links) // _SECTOR,
        _END,
        0,
        0,
    )
    head = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x10I", *facts)
    return head.ljust(_SECTOR, b"\xff") + _numbers(table) + body


def _chain(table, store, content, size):
    first, count = len(table), -(-len(content) // size)
    table += [*range(first + 1, first + count), _END]
    store += bytes(content).ljust(count * size, b"\0")
    return first


def _numbers(table):
    return struct.pack(f"<{len(table)}I", *table) + b"\xff" * (-4 * len(table) % _SECTOR)
