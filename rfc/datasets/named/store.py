"""The data folder: publishers' files, downloaded or put there by hand, and the compact forms made from them."""

import codecs
import gzip
import hashlib
import io
import os
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO

from rfc._util.errors import InputError
from rfc._util.files import writing


def data_folder() -> Path:
    import pooch

    return Path(os.environ.get("RFC_DATA") or pooch.os_cache("rfc")).expanduser()


@dataclass(frozen=True)
class Original:
    """A publisher's file. Without `direct`, the address is a page from which a person must fetch it."""

    name: str
    address: str
    direct: bool = True
    sha256: str | None = None

    def obtain(self, folder: Path) -> Path:
        path = folder / self.name
        if self.direct and path.exists() and _is_web_page(path):
            path.unlink()
        if not path.exists():
            by_hand = f"get {self.name} from {self.address} and put it in {folder} (RFC_DATA sets the data folder)"
            if not self.direct:
                raise InputError(f"this data set cannot be downloaded automatically: {by_hand}")
            try:
                self._download(folder)
            except OSError as error:
                raise InputError(f"the download failed ({error}); {by_hand}") from None
            except ValueError:
                raise InputError(f"{self.address} is not the published file: its SHA-256 differs") from None
            if _is_web_page(path):
                path.unlink()
                raise InputError(f"the address answered with a web page, not the file; {by_hand}")
        elif self.sha256:
            verify(path.read_bytes(), self.sha256, str(path))
        return path

    def _download(self, folder: Path) -> None:
        import pooch
        from rich.console import Console
        from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

        pooch.get_logger().setLevel("WARNING")
        columns = TextColumn(f"downloading {self.name}"), BarColumn(), DownloadColumn()
        with Progress(*columns, console=Console(stderr=True)) as bar:
            task = bar.add_task("")
            meter = SimpleNamespace(reset=partial(bar.reset, task), close=bar.stop)  # as pooch expects one
            meter.update = lambda size: bar.update(task, advance=size, total=meter.total or None)
            downloader = pooch.HTTPDownloader(progressbar=meter, chunk_size=1 << 16, timeout=60)
            pooch.retrieve(self.address, self.sha256, self.name, folder, downloader=downloader)


def _is_web_page(path: Path) -> bool:
    """Or any other text that a server sends in place of an archive."""
    with path.open("rb") as file:
        start = file.read(1024)
    markup = start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<")
    return markup or (path.suffix in (".zip", ".tgz") and start.isascii() and b"\0" not in start)


def verify(content: bytes, sha256: str, what: str) -> bytes:
    found = hashlib.sha256(content).hexdigest()
    if found != sha256:
        raise InputError(f"{what} is not the published file: its SHA-256 is {found}, not {sha256}")
    return content


def members(
    archive: Path | IO[bytes], wanted: Callable[[PurePosixPath], object]
) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The wanted files of a zip or tar archive, and of zips inside it.

    They are read into memory and never unpacked, so no name in an archive can reach the disk.
    """
    for name, read in _entries(archive):
        path = PurePosixPath(name)
        if "__MACOSX" in path.parts:
            continue
        if path.suffix == ".zip":
            yield from members(io.BytesIO(read()), wanted)
        elif wanted(path):
            yield path, read()


def member(archive: Path, name: str) -> bytes:
    for _, content in members(archive, lambda path: path.name == name):
        return content
    raise InputError(f"{archive} does not hold {name}")


def _entries(archive: Path | IO[bytes]) -> Iterator[tuple[str, Callable[[], bytes]]]:
    if isinstance(archive, Path) and archive.suffix != ".zip":
        with tarfile.open(archive) as tar:
            for entry in tar:
                file = tar.extractfile(entry) if entry.isfile() else None
                if file:
                    yield entry.name, file.read
    else:
        with zipfile.ZipFile(archive) as bundle:
            for name in bundle.namelist():
                yield name, partial(bundle.read, name)


def save_gzipped(path: Path, content: bytes) -> None:
    with writing(path, private=False) as file:
        file.write(gzip.compress(content, mtime=0))
