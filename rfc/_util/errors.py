"""What rfc raises and warns on purpose."""


class InputError(ValueError):
    """Bad input. The message names the cause and is fit to show without a traceback."""


class Refusal(InputError):
    """A clusterer cannot work with these groups. In an attack this is an outcome, not a failure."""


class StorageError(InputError):
    """A run folder cannot be written to, as when the disk is full."""


class MissingFile(InputError):
    """A file of a finished run has been deleted."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class SolverError(InputError, RuntimeError):
    """A numerical method gave up on this data."""

    def __str__(self) -> str:
        return f"{super().__str__()}. Extreme values can cause that: try another seed, or the features' logarithms"


class ClusteringWarning(UserWarning):
    """A result is valid but easy to misread."""
