"""What the commands on runs answer."""

from rfc._util.result import Result


class Written(Result):
    """What `rfc report` wrote."""

    report: str
    """The page's file."""
    files: list[str]
    """The tables and figures that were exported."""
