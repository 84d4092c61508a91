"""From a file's bytes to its text."""

from rfc._util.errors import InputError

# Other one-byte encodings cannot be told from Windows-1252 by the few accents in a table.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def decoded(raw: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8, without byte-order marks, an end mark or the NULs that pad exports, and its encoding."""
    import chardet

    if encoding is None:
        encoding = chardet.detect(raw.rstrip(b"\0"), max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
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
