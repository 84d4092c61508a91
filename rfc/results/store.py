"""The files of one run folder, on a disk or in an object store."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import fs

from rfc._util.errors import InputError, StorageError
from rfc._util.files import UNFINISHED, create, make_folder, whole_or_absent, without_secrets


class Store:
    """Names are relative to the folder. `location` is a `Path`, or an address without its credentials.

    On a disk, the files and folders that it makes are their owner's alone.
    """

    def __init__(self, out: str | PathLike[str]) -> None:
        self.location: Path | str
        if isinstance(out, str) and "://" in out:
            self.location = without_secrets(out)
            if out.startswith("s3://"):  # or the client would ask the cloud's metadata address for a region and a role
                os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
            try:
                self._fs, root = fs.FileSystem.from_uri(out)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot use {self.location}: {str(error).replace(out, 'it')}") from None
        else:
            self._fs, root = fs.LocalFileSystem(), Path(out).expanduser().absolute().as_posix()
        self.root = root.rstrip("/") or "/"
        self.local = isinstance(self._fs, fs.LocalFileSystem)
        if self.local:
            self.location = Path(self.root)

    def __str__(self) -> str:
        return str(self.location)

    def where(self, name: str) -> str:
        """A file's path or address, to show."""
        if self.local:
            return f"{self.root.rstrip('/')}/{name}"
        return inside(self.location, name)

    def exists(self, name: str = "") -> bool:
        return self._fs.get_file_info(self._path(name)).type != fs.FileType.NotFound

    def names(self, folder: str = "") -> list[str]:
        """What the folder holds, hidden files aside."""
        return [name for name in self._listing(folder) if not name.startswith(".")]

    def open(self, name: str) -> pa.NativeFile:
        return self._fs.open_input_file(self._path(name))

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def make(self, folder: str = "") -> None:
        """One that exists is closed to other users too: an earlier version may have left readable files in it."""
        with self.saving():
            if self.local:
                make_folder(Path(self._path(folder)))
                with suppress(PermissionError):  # it is somebody else's, such as a mounted volume
                    os.chmod(self._path(folder), 0o700)
            elif self._fs.type_name not in ("s3", "gcs", "abfs"):  # those have no folders
                self._fs.create_dir(self._path(folder))

    def write(self, name: str, content: bytes) -> None:
        with self.writing(name) as file:
            file.write(content)

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        """A file that takes its real name only when complete.

        That is needed in an object store too, where PyArrow commits an upload that an exception has cut short.
        """
        with (
            self.saving(),
            whole_or_absent(self._path(name), self._create, self._fs.move, self._fs.delete_file) as file,
        ):
            yield file

    def remove(self, name: str) -> None:
        with self.saving(), suppress(FileNotFoundError):
            self._fs.delete_file(self._path(name))

    def remove_folder(self, name: str) -> None:
        with self.saving(), suppress(FileNotFoundError):
            self._fs.delete_dir(self._path(name))

    def sweep(self, folder: str = "") -> None:
        """Remove what a killed writer had not finished."""
        for name in self._listing(folder):
            if name.startswith(".") and name.endswith(UNFINISHED):
                self.remove(f"{folder}/{name}".lstrip("/"))

    def refusal(self, held: str) -> InputError:
        """The error for a folder that holds something other than what is asked for."""
        return InputError(f"{self} holds {held}, and is never overwritten; choose another output folder")

    @contextmanager
    def saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
            raise StorageError(f"cannot write to {self}: {cause}") from None

    def _create(self, path: str) -> AbstractContextManager[BinaryIO]:
        return create(path) if self.local else self._fs.open_output_stream(path, compression=None)

    def _listing(self, folder: str) -> list[str]:
        found = self._fs.get_file_info(fs.FileSelector(self._path(folder), allow_not_found=True))
        return [each.base_name for each in found]

    def _path(self, name: str) -> str:
        return f"{self.root}/{name}" if name else self.root


def inside(out: str | PathLike[str], name: str) -> str:
    """The path or address of a folder within another, with any credentials and options that it has."""
    if isinstance(out, str) and "://" in out:
        address, mark, options = out.partition("?")
        return f"{address.rstrip('/')}/{name}{mark}{options}"
    return str(Path(out, name))
