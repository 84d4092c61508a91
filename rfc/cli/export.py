"""The files that commands on one clustering write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from rfc._util.errors import InputError
from rfc._util.files import write_whole
from rfc.clustering import Clusterer
from rfc.datasets import Dataset
from rfc.deploy.saved import check_new, save_model
from rfc.report.render.formats import as_text


def check_target(out: Path, endings: Sequence[str] = (".csv", ".parquet"), flag: str = "--out") -> None:
    if out.suffix.lower() not in endings:
        raise InputError(f"{flag} must end in {' or '.join(endings)}, unlike {out}")
    if out.exists():
        raise InputError(f"{out} already exists and is never overwritten; choose another output file")


def check_targets(out: Path, save: Path | None) -> None:
    check_target(out)
    if save:
        check_new(save)
        if save.resolve() == out.resolve():
            raise InputError("--save and --out name the same file")


@contextmanager
def all_or_none(*paths: Path | None) -> Iterator[None]:
    """If the block fails or is interrupted, those of these files that it has made are removed."""
    new = [path for path in paths if path and not path.exists()]
    try:
        yield
    except BaseException:
        for path in new:
            with suppress(OSError):  # it was not made
                path.unlink()
        raise


def write_table(out: Path, frame: pd.DataFrame) -> None:
    """Its rows are people, so only its owner may read it."""
    if out.suffix.lower() == ".csv":
        content = frame.apply(as_text).to_csv(index=False, lineterminator="\r\n").encode()
    else:
        content = frame.to_parquet(index=False)
    write_whole(out, content, private=True)


def write_with_model(out: Path, frame: pd.DataFrame, save: Path | None, model: Clusterer | None, data: Dataset) -> None:
    with all_or_none(out, save):
        if save and model is not None:
            save_model(model, save, data)
        write_table(out, frame)


def written(subject: str, out: Path, save: Path | None = None) -> str:
    return f"{subject} in {out}, and the model is in {save}" if save else f"{subject} in {out}"
