"""From a file's bytes to its text."""

import io
import re

import pandas as pd

from rfc.errors import InputError
from rfc.limits import BYTES, LINE
from rfc.memory import require_memory

# Other one-byte encodings cannot be told from Windows-1252 by the few accents in a table.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_UNICODE = rb"[\xc2-\xc8\xca-\xde][\x80-\xbf]|[\xe0-\xf4][\x80-\x9f\xa1-\xbf][\x80-\xbf]|\xff\xfe"
_OTHER_SCRIPT = rb"([\xa1-\xff])(?!\1)[\xa1-\xff]{4}"
_MIXED = "mixes two encodings, so that one word may have two spellings; save all of it as UTF-8"
# Any bytes decode as these two encodings. Text that is really in them does not hold the patterns.
_FOREIGN = [
    ("windows-1252", _UNICODE, f"{_MIXED}, or if it has just one, name that with --encoding"),
    ("windows-1252", _OTHER_SCRIPT, "is not in UTF-8, UTF-16 or Windows-1252; name its encoding with --encoding"),
    ("utf-16", rb"[ -~]{20}\r?\n(?!\0)", _MIXED),
]
_MISREAD = "[\xc2-\xf4][" + bytes(range(0x80, 0xC0)).decode("cp1252", "ignore") + "]"  # as UTF-8 looks in Windows-1252
_PEAK_PER_BYTE = 15


def read_text(stream: io.BufferedIOBase, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8, without byte-order marks, an end mark or the NULs that pad exports, and its encoding."""
    import chardet

    if not stream.seekable():  # a pipe
        stream = io.BytesIO(stream.read(BYTES.most + 1))
    require_memory(_PEAK_PER_BYTE * _size(stream, name), f"reading {name}", "save fewer rows, or use Parquet")
    stream.seek(0)
    raw = stream.read()
    if encoding is None:
        unpadded = raw if b"\0" in raw[:4] else raw.replace(b"\0", b"")  # in UTF-16, they are part of the letters
        encoding = chardet.detect(unpadded, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise InputError(
                f"{name} is not text, or holds NUL or other control bytes. Other formats need their own ending, such "
                "as .xlsx, .parquet or .gz; if it is text, name its encoding with --encoding"
            )
        _check_encoding(raw, encoding, name)
    try:
        return raw.decode(encoding).replace("\ufeff", "").replace("\0", "").removesuffix("\x1a").encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"cannot read {name} as {encoding}: {error}. Name its encoding with --encoding, or if it mixes two, save "
            "all of it as UTF-8"
        ) from None


def _size(stream: io.BufferedIOBase, name: str) -> int:
    """Check the limits while holding little: a gzip's size shows only as it is read."""
    size = open_line = 0
    for chunk in iter(lambda: stream.read(LINE.most), b""):
        size += len(chunk)
        BYTES.check(size, name)
        ends = [end for end in (b"\n", b"\r") if end in chunk]
        LINE.check(open_line + min(map(chunk.find, ends), default=len(chunk)), name)
        open_line = len(chunk) - 1 - max(map(chunk.rfind, ends)) if ends else open_line + len(chunk)
    return size


def _check_encoding(raw: bytes, encoding: str, name: str) -> None:
    for suspect, pattern, cause in _FOREIGN:
        found = re.search(pattern, raw) if encoding.lower().startswith(suspect) else None
        if found:
            line = raw.count(b"\n", 0, found.start()) + 1
            raise InputError(f"{name}, as its line {line} shows, {cause}")


def check_spellings(frame: pd.DataFrame, name: str) -> None:
    """Two encodings that were mixed before the file was saved leave a value both as it is and garbled."""
    for column, cells in frame.items():
        garbled = cells[cells.str.contains(_MISREAD)].unique()
        meant = cells[cells.isin([cell.encode("cp1252", "replace").decode("utf-8", "replace") for cell in garbled])]
        if len(meant):
            raise InputError(
                f"{name} mixes two encodings: column {column!r} holds {meant.iloc[0]!r} on line {meant.index[0]}, and "
                "the same with garbled letters elsewhere; correct those, or save the file again from its source"
            )
