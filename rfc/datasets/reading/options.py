"""How to read a file, where it does not say so itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """None leaves a choice to the reader. `header` is a line number, or 0 for none."""

    header: int | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    named: tuple[str, ...] = ()  # the columns that the user has mentioned
