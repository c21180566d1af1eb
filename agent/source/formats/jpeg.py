"""Finds the compressed picture in a JPEG file, apart from all that describes or follows it."""

import re

START, END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _JFIF, _ADOBE = 0xDA, 0xE0, 0xEE
# Frame headers, Huffman and arithmetic tables, scans, quantisation, line count and restarts.
_PICTURE_SEGMENTS = {*range(0xC0, 0xD0), *range(_SCAN, 0xDE)}
# Within a scan, 0xFF is followed by a zero or a restart marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_ADOBE_BYTES, _JFIF_BYTES = 12, 12


def picture_data(content: bytes) -> tuple[bytes, bytes]:
    """The segments that say how to read colours, and those of the first picture, unchanged."""
    colours, picture, position = list[bytes](), list[bytes](), len(START)
    while found := _MARKER.search(content, position):
        start, kind = found.start(), content[found.start() + 1]
        if found.group() == END:
            return b"".join(colours), b"".join([*picture, END])
        position = start + 2 + max(2, int.from_bytes(content[start + 2 : start + 4]))
        body = content[start + 4 : position]
        if kind == _SCAN and (following := _MARKER.search(content, position)):
            position = following.start()
        if kind in _PICTURE_SEGMENTS:
            picture.append(content[start:position])
        elif kind == _JFIF and body.startswith(b"JFIF\0"):
            # The two zeros are the size of its thumbnail.
            colours.append(segment(kind, body[:_JFIF_BYTES] + b"\0\0"))
        elif kind == _ADOBE and body.startswith(b"Adobe"):
            colours.append(segment(kind, body[:_ADOBE_BYTES]))
    raise ValueError("the file is cut short")


def segment(kind: int, body: bytes) -> bytes:
    return bytes([0xFF, kind]) + (len(body) + 2).to_bytes(2) + body
