"""What `rfc datasets` answers."""

from rfc._util.result import Result


class Entry(Result):
    """One named data set."""

    name: str
    size: str
    source: str
    terms: str
    status: str
    """Whether it is present, or how to get it."""


class Catalogue(Result):
    """The named data sets."""

    folder: str
    """Where their files are kept."""
    datasets: list[Entry]
