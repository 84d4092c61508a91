"""Sections as HTML. The template escapes all text, and figures are embedded images, which can run nothing."""

from base64 import b64encode
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2

from rfc._util.errors import InputError
from rfc._util.files import write_whole
from rfc.report.blocks import TONES, Chart, Panel

_OUR_HEAD = b"default-src 'none'; img-src data:; style-src 'unsafe-inline'"  # from base.html


def _image(panel: Panel, chart: Chart) -> dict[str, Any]:
    from rfc.report.figures import drawing

    source = "data:image/svg+xml;base64," + b64encode(drawing.svg(panel, chart.width).encode()).decode()
    return {"src": source, "width": round(96 * chart.width), "height": round(96 * panel.height)}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rfc.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"image": _image, "TONES": TONES, "kind": lambda block: type(block).__name__}
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def save(path: str | PathLike[str], content: bytes, private: bool) -> str:
    """It replaces an earlier page, and no other file."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report's file must end in .html, unlike {path}")
    try:
        foreign = file.is_file() and file.stat().st_size > 0 and _OUR_HEAD not in file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    if foreign:
        raise InputError(f"{file} is no page of rfc's, so it is never overwritten; choose another output file")
    return str(write_whole(file, content, private))
