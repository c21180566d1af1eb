"""The allow-list of metadata. What is not named here is never read into a photo."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from PIL import Image, TiffTags
from PIL.ExifTags import GPS, IFD, Base, Interop

from passerby.agent.orientation import EXIF_ORIENTATIONS, UPRIGHT, Orientation

_MAIN_TAGS = (
    Base.Artist, Base.Copyright, Base.ImageDescription, Base.DateTime, Base.Make, Base.Model,
    Base.XResolution, Base.YResolution, Base.ResolutionUnit,
)  # fmt: skip
_CAPTURE_TAGS = (
    Base.DateTimeOriginal, Base.DateTimeDigitized, Base.SubsecTimeOriginal, Base.OffsetTime,
    Base.OffsetTimeOriginal, Base.ExposureTime, Base.FNumber, Base.ISOSpeedRatings,
    Base.ExposureBiasValue, Base.ExposureProgram, Base.MeteringMode, Base.Flash, Base.FocalLength,
    Base.FocalLengthIn35mmFilm, Base.LensModel, Base.ColorSpace,
)  # fmt: skip
# Pillow knows no type for this tag, and would write its text as a list of numbers.
TiffTags.TAGS_V2_GROUPS[IFD.Exif][Base.LensModel] = TiffTags.TagInfo(
    Base.LensModel, "LensModel", TiffTags.ASCII, 1
)

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_XMP_PROPERTIES = {
    ("dc", "http://purl.org/dc/elements/1.1/"): "creator rights description title",
    ("xmp", "http://ns.adobe.com/xap/1.0/"): "CreateDate",
    ("xmpRights", "http://ns.adobe.com/xap/1.0/rights/"): "Marked UsageTerms WebStatement",
    ("photoshop", "http://ns.adobe.com/photoshop/1.0/"): "Credit DateCreated Headline",
}
_XMP_NAMES = {
    f"{{{uri}}}{name}" for (_, uri), names in _XMP_PROPERTIES.items() for name in names.split()
}
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
for _prefix, _uri in (*_XMP_PROPERTIES, ("x", "adobe:ns:meta/")):
    ElementTree.register_namespace(_prefix, _uri)

# The character set; version, title, date, time, by-line, headline, credit, copyright and caption.
_IPTC_SETS = {(1, 90), *((2, number) for number in (0, 5, 55, 60, 80, 105, 110, 116, 120))}
_IPTC_HEADER = struct.Struct(">BBBH")

_PNG_COLOUR_CHUNKS = (b"cHRM", b"cICP", b"gAMA", b"sRGB", b"pHYs", b"mDCV", b"cLLI")
_PNG_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_PNG_KEYWORDS = (b"Title\0", b"Author\0", b"Description\0", b"Copyright\0", b"Creation Time\0")
PNG_HEADER_BYTES = 33


@dataclass(frozen=True)
class Metadata:
    """`orientation_tag` tells how the original was stored; a photo's own pixels are upright.

    `had_position` tells that the original says where it was taken.
    """

    exif: Image.Exif = field(default_factory=Image.Exif)
    xmp: bytes = b""
    iptc: bytes = b""
    icc_profile: bytes = b""
    png_chunks: bytes = b""
    orientation_tag: int = 1
    had_position: bool = False

    @property
    def orientation(self) -> Orientation:
        return EXIF_ORIENTATIONS.get(self.orientation_tag, UPRIGHT)


def allowed_metadata(
    exif: Image.Exif,
    xmp: bytes | None = None,
    iptc: bytes | None = None,
    icc_profile: bytes | None = None,
    png: bytes = b"",
) -> Metadata:
    tag = exif.get(Base.Orientation)
    return Metadata(
        _allowed_exif(exif), _allowed_xmp(xmp or b""), _allowed_iptc(iptc or b""),
        icc_profile or b"", _allowed_png_chunks(png), tag if tag in EXIF_ORIENTATIONS else 1,
        GPS.GPSLatitude in exif.get_ifd(IFD.GPSInfo) or b"GPSLatitude" in (xmp or b""),
    )  # fmt: skip


def _allowed_exif(exif: Image.Exif) -> Image.Exif:
    kept, capture = Image.Exif(), exif.get_ifd(IFD.Exif)
    kept.update(_pick(exif, _MAIN_TAGS))
    # TIFF/EP keeps the capture tags among the main ones.
    kept_capture = _pick(exif, _CAPTURE_TAGS) | _pick(capture, _CAPTURE_TAGS)
    if IFD.Interop in capture and exif.get_ifd(IFD.Interop).get(Interop.InteropIndex) == "R03":
        # This, not a profile, is how cameras say Adobe RGB.
        kept_capture[IFD.Interop] = {Interop.InteropIndex: "R03"}
    if kept_capture:
        kept[IFD.Exif] = kept_capture
    return kept


def _allowed_xmp(packet: bytes) -> bytes:
    """A new packet that holds only the text of the allowed properties."""
    root = ElementTree.Element("{adobe:ns:meta/}xmpmeta")
    rdf = ElementTree.SubElement(root, f"{_RDF}RDF")
    kept = ElementTree.SubElement(rdf, f"{_RDF}Description", {f"{_RDF}about": ""})
    with suppress(ElementTree.ParseError, ValueError, LookupError):
        # Descriptions that lie deeper describe something else, such as a face's region.
        for group in ElementTree.fromstring(packet.strip(b"\0 \r\n")).iter(f"{_RDF}RDF"):
            for description in group:
                for name in sorted(description.attrib.keys() & _XMP_NAMES):
                    ElementTree.SubElement(kept, name).text = description.get(name)
                kept.extend(_text_only(item) for item in description if item.tag in _XMP_NAMES)
    return ElementTree.tostring(root, "unicode").encode() if len(kept) else b""


def _text_only(item: ElementTree.Element, depth: int = 2) -> ElementTree.Element:
    """A value, or a list of values in their languages."""
    copy = ElementTree.Element(item.tag, {k: v for k, v in item.items() if k == _XML_LANG})
    copy.text = item.text
    if depth:
        copy.extend([_text_only(part, depth - 1) for part in item if part.tag.startswith(_RDF)])
    return copy


def _allowed_iptc(block: bytes) -> bytes:
    kept, start = [], 0
    while block[start : start + 1] == b"\x1c" and start + _IPTC_HEADER.size <= len(block):
        _, record, number, length = _IPTC_HEADER.unpack_from(block, start)
        end = start + _IPTC_HEADER.size + length
        # The top bit announces a longer form, which holds previews and never a credit.
        if length >> 15 or end > len(block):
            break
        if (record, number) in _IPTC_SETS:
            kept.append(block[start:end])
        start = end
    return b"".join(kept)


def _allowed_png_chunks(content: bytes) -> bytes:
    kept, start = [], PNG_HEADER_BYTES
    while (kind := content[start + 4 : start + 8]) not in (b"", b"IEND"):
        end = start + 12 + int.from_bytes(content[start : start + 4])
        is_credit = kind in _PNG_TEXT_CHUNKS and content.startswith(_PNG_KEYWORDS, start + 8)
        if (is_credit or kind in _PNG_COLOUR_CHUNKS) and end <= len(content):
            kept.append(content[start:end])
        start = end
    return b"".join(kept)


def _pick(tags: Mapping[int, Any], allowed: tuple[int, ...]) -> dict[int, Any]:
    found = {tag: tags[tag] for tag in allowed if tag in tags}
    return {tag: _as_stored(value) for tag, value in found.items() if _is_writable(tag, value)}


def _is_writable(tag: int, value: Any) -> bool:
    """A fraction where text belongs would stop Pillow from saving the photo."""
    types = (TiffTags.lookup(tag, group).type for group in (None, IFD.Exif))
    return isinstance(value, str | bytes | int) or TiffTags.ASCII not in types


def _as_stored(value: Any) -> Any:
    # Pillow reads text as Latin-1 but writes it as ASCII, which would lose every accent and ©.
    is_wide = isinstance(value, str) and not value.isascii()
    return value.encode("latin-1", "replace") if is_wide else value
