"""Builds weight containers and Windows DLLs, sharing no code with the readers under test."""

import struct

LARGE = "WEIGHTS_HT"
SMALL = "WEIGHTS_CC_SMALL_FP8"
RCDATA = 10
VERSION = 16
HIGH_BIT = 0x80000000


def container(records):
    """Frames (name, payload) pairs."""
    body = b"".join(
        struct.pack("<Q", len(name))
        + name.encode()
        + struct.pack("<QQQI", len(payload) + 40, len(payload) + 40, len(payload), 1)
        + payload
        + struct.pack("<IIQI", 0, 0, 1, len(payload) // 2)
        for name, payload in records
    )
    return struct.pack("<Q", len(body) + 8) + body


def records(data):
    """The (name, payload) pairs of a container."""
    found, at = [], 8
    while at < len(data):
        (length,) = struct.unpack_from("<Q", data, at)
        name = data[at + 8 : at + 8 + length].decode()
        at += 8 + length
        size, _, payload = struct.unpack_from("<QQQ", data, at)
        found.append((name, data[at + 28 : at + 28 + payload]))
        at += 8 + size
    return found


def resource_section(tree, address):
    """Lays out {type: {name: {language: bytes}}} for a section at `address`."""
    section = bytearray()

    def append(data):
        section.extend(bytes(-len(section) % 4))
        section.extend(data)
        return len(section) - len(data)

    def place(node):
        if isinstance(node, bytes):
            leaf = append(bytes(16))
            struct.pack_into("<II", section, leaf, address + append(node), len(node))
            return leaf
        names = sorted(key for key in node if isinstance(key, str))
        keys = names + sorted(key for key in node if isinstance(key, int))
        start = append(struct.pack("<12xHH", len(names), len(keys) - len(names)) + bytes(8 * len(keys)))
        for i, key in enumerate(keys):
            label = key
            if key in names:
                label = HIGH_BIT | append(struct.pack("<H", len(key)) + key.encode("utf-16-le"))
            struct.pack_into("<II", section, start + 16 + 8 * i, label, place(node[key]))
        return HIGH_BIT | start

    place(tree)
    return bytes(section)


def dll(weights, *, before=(b"\xcc" * 300,), after=(), version=b"310.8", language=1033, pe32=False, stub=64):
    """A DLL with `weights` ({name: bytes}) as RCDATA, between sections that hold `before` and `after`."""

    def aligned(size, step):
        return size + -size % step

    tree = {VERSION: {1: {1033: version}}}
    if weights:
        tree[RCDATA] = {name: {language: data} for name, data in weights.items()}

    tables = 96 if pe32 else 112
    optional = bytearray(tables + 16 * 8)
    struct.pack_into("<H", optional, 0, 0x10B if pe32 else 0x20B)
    struct.pack_into("<I", optional, tables - 4, 16)
    contents = [*before, None, *after]
    offset = aligned(stub + 24 + len(optional) + 40 * len(contents), 512)

    address, headers, body = 0x1000, b"", b""
    for content in contents:
        name = b".text"
        if content is None:
            name, content = b".rsrc", resource_section(tree, address)
            struct.pack_into("<II", optional, tables + 16, address, len(content))
        size = aligned(len(content), 512)
        headers += struct.pack("<8sIIII16x", name, len(content), address, size, offset + len(body))
        body += content.ljust(size, b"\0")
        address += aligned(size, 0x1000)

    dos = (b"MZ".ljust(60, b"\0") + struct.pack("<I", stub)).ljust(stub, b"\0")
    coff = struct.pack("<4sHH12xHH", b"PE", 0x8664, len(contents), len(optional), 0x2022)
    return (dos + coff + optional + headers).ljust(offset, b"\0") + body
