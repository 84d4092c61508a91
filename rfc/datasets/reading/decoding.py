"""From a file's bytes to its text."""

import io
import string

import pyarrow as pa
import pyarrow.compute as pc

from rfc._util.errors import InputError
from rfc._util.limits import BYTES, LINE
from rfc._util.memory import require_memory
from rfc.datasets.cells.text import contains, keys_of, texts

# Other one-byte encodings cannot be told from Windows-1252 by the few accents in a table.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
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
    encoding = encoding or chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            f"{name} is not text, or holds NUL or other control bytes. Other formats need their own ending, such "
            "as .xlsx, .parquet or .gz; if it is text, name its encoding with --encoding"
        )
    try:
        return raw.decode(encoding).replace("\ufeff", "").replace("\0", "").removesuffix("\x1a").encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"cannot read {name} as {encoding}: {error}. Name its encoding with --encoding, or if it mixes two or is "
            "padded with NULs, save all of it as UTF-8"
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


def check_spellings(cells: pa.Array, name: str) -> None:
    """Refuse a file that holds a value both as it is and garbled, or whole rows as one garbled word."""
    values = cells.filter(pc.invert(pc.string_is_ascii(cells))).unique()
    garbled = values.filter(contains(values, _MISREAD)).to_pylist()
    meant = texts([cell.encode("cp1252", "replace").decode("utf-8", "replace") for cell in garbled])
    twice = meant.filter(pc.is_in(keys_of(meant), keys_of(values))).to_pylist() if garbled else []
    advice = "save all of it as UTF-8, from its source"
    if twice:
        raise InputError(f"{name} mixes two encodings: it holds {twice[0]!r} also with garbled letters; {advice}")
    for cell in values.filter(contains(values, r"^[^\x00-\xff]{40}")).to_pylist():
        pairs = cell.encode("utf-16-le")  # each of its letters may be two of a row's
        if pairs.count(b"\n") > 2 and 10 * len(pairs.translate(None, string.printable.encode())) < len(pairs):
            raise InputError(f"{name} mixes two encodings or is padded with NULs, so some rows are garbled; {advice}")
