"""What rfc raises and warns on purpose."""


class InputError(ValueError):
    """Bad input. The message names the cause and is fit to show without a traceback."""


class Refusal(InputError):
    """A clusterer cannot work with these groups. In an attack this is an outcome, not a failure."""


class StorageError(InputError):
    """A run folder cannot be written to, as when the disk is full."""


class ClusteringWarning(UserWarning):
    """A result is valid but easy to misread."""
