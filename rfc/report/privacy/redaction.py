"""Keeping individuals out of the text of a report."""

import json
import re
import zlib

from rfc._util.errors import InputError
from rfc.report.privacy.suppression import LEAST_CELL

NO_MESSAGE = "the message is left out, as it may quote the data"
_WORD = re.compile(r"[\w.:+-]{0,40}")


def check_choice(aggregate_only: bool, show_people: bool) -> None:
    if aggregate_only and show_people:
        raise InputError("--aggregate-only leaves people out and --show-people names them, so choose one")


def where_listed(file: str | None) -> str:
    """What stands in place of the list of liars. `file` is in the folder of the run or the audit."""
    if file is None:
        return "Nobody is named here. --out DIR keeps their list in a file, and --show-people shows it."
    return f"Nobody is named here. {file} in the folder has their list, and --show-people shows it."


def names_nobody(end: str, liars: int) -> bool:
    """Whether a trait of the liars may be told. A category that few of them share may be someone's name or job."""
    return end != "is" or liars >= LEAST_CELL


def is_setting(value: object) -> bool:
    """A number or one word. Anything longer may hold a value for each row, as cfc-published's J does."""
    return value is None or isinstance(value, int | float) or (isinstance(value, str) and bool(_WORD.fullmatch(value)))


def parameter(value: object, aggregate_only: bool) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if is_setting(value) or (len(text) <= 80 and not aggregate_only):
        return text
    return f"({len(value):,} values, left out)" if isinstance(value, list) else "(left out)"


def name(text: str) -> str:
    """A job writes the parameters that it varies into a clusterer's name. A checksum keeps the names distinct."""
    return re.sub(r"[\[{].*[\]}]", lambda match: f"<list {zlib.crc32(match[0].encode()):08x}>", text, flags=re.DOTALL)


def argument(previous: str, text: str) -> str:
    """One argument of a command, without the value of a --param that is no plain setting."""
    if previous != "--param" and not text.startswith("--param="):
        return text
    value = text.removeprefix("--param=").partition("=")[2]
    return text if is_setting(value) else text.removesuffix(value) + "LEFT_OUT"
