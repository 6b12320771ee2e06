"""One exception for each `ErrorKind` of the crate."""

import warnings


class IcebergError(Exception):
    """The base of all this package's exceptions."""


class CorruptError(IcebergError):
    """A file is damaged, or is not the expected kind of file."""


class UnsupportedError(IcebergError):
    """A file or catalog needs a feature that this package lacks."""


class LimitError(IcebergError):
    """A size or depth is over a limit."""


class InvalidInputError(IcebergError, ValueError):
    """The arguments were refused, and nothing was changed."""


class NotFoundError(IcebergError, LookupError):
    """A file, table, snapshot or ref does not exist."""


class StorageError(IcebergError, OSError):
    """Reading or writing failed, or a server refused access."""


class ConflictError(IcebergError):
    """Another commit changed what the transaction rests on. Refresh, and make a new one."""


class LostRaceError(IcebergError):
    """Other commits came first on every retry. Nothing was committed."""


class CommitStateUnknownError(IcebergError):
    """The commit may or may not have happened. Look at the table before trying again."""


class IcebergWarning(UserWarning):
    """The call succeeded, but something on the way was damaged, slow or left out."""


def warn(message: str) -> None:
    warnings.warn(message, IcebergWarning, stacklevel=3)
