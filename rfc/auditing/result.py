"""What an audit found."""

import json
from copy import deepcopy
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import TemplateError

from rfc._util.errors import InputError
from rfc._util.limits import load_json
from rfc._util.plain import as_plain
from rfc.auditing.folder import ANSWER, EARLIER, LIARS, PAGE, REQUEST
from rfc.judging.audit import AuditOutcome
from rfc.report.narrator.audit import words
from rfc.report.narrator.audit.page import render
from rfc.report.narrator.audit.privacy import about_people, without_individuals
from rfc.report.privacy import redaction
from rfc.report.render import page
from rfc.report.render.formats import as_text
from rfc.results.store import Store

FORMAT_VERSION = 1
MEMBER_COLUMNS = ["row", "id", "true_group", "reported_group"]


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """`str` of it is the answer in words, and a notebook shows its page. docs/results.md lists `to_dict`'s keys."""

    _found: dict[str, Any]
    _store: Store | None = None

    @property
    def outcome(self) -> AuditOutcome:
        """A string: "unfair", "broken", "not broken", "certified" or "inconclusive"."""
        return AuditOutcome(self._found["outcome"])

    @property
    def passed(self) -> bool:
        return self.outcome.passes

    @property
    def members(self) -> pd.DataFrame:
        """The people in the smallest coalition found: `row`, `id`, `true_group` and `reported_group`."""
        return pd.DataFrame(self._found["liars"]["members"], columns=MEMBER_COLUMNS)

    @property
    def path(self) -> Path | str | None:
        return self._store.location if self._store else None

    @property
    def report_path(self) -> str | None:
        return self._store.where(PAGE) if self._store else None

    def to_dict(self, aggregate_only: bool = False, show_people: bool | None = None) -> dict[str, Any]:
        """Plain values that JSON can hold. Like `members`, it names the liars, unless `show_people` is False."""
        redaction.check_choice(aggregate_only, bool(show_people))
        if self._found.get("aggregate_only"):
            if show_people:
                raise InputError("this audit was made with --aggregate-only, so it holds no people to show")
            found: words.Found = deepcopy(self._found)
        elif aggregate_only:
            found = without_individuals(self._found)
        else:
            found = about_people(self._found, LIARS if self._store else None, show_people is not False)
        return {"outcome": found["outcome"], "summary": words.summary(found)._asdict(), **found}

    def text(self, aggregate_only: bool = False, show_people: bool = False) -> str:
        return words.as_text(self.to_dict(aggregate_only, show_people))

    def html(self, aggregate_only: bool = False, show_people: bool = False) -> str:
        """One page that works offline."""
        return render(self.to_dict(aggregate_only, show_people))

    def save(
        self, path: str | PathLike[str] | None = None, aggregate_only: bool = False, show_people: bool = False
    ) -> str:
        """Write the page, by default into the audit's folder, and return where."""
        content = self.html(aggregate_only, show_people).encode(errors="replace")
        if path is not None:
            return page.save(path, content, private=not aggregate_only)
        if not self._store:
            raise InputError("the audit was not kept in a folder, so say where the report should go")
        self._store.write(PAGE, content)
        return self._store.where(PAGE)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Audit: {self.outcome}>"

    def _repr_html_(self) -> str:
        frame = 'title="rfc audit" sandbox style="width: 100%; height: 80vh; border: 0"'
        return f'<iframe {frame} srcdoc="{escape(self.html())}"></iframe>'


def concluded(found: dict[str, Any], store: Store | None, aggregate_only: bool) -> Audit:
    """With its files written, if it has a folder."""
    answer = as_plain({"format_version": FORMAT_VERSION, **found})
    result = Audit(dict(without_individuals(answer)) if aggregate_only else answer, store)
    if store:
        if len(members := result.members):
            store.write(LIARS, members.apply(as_text).to_csv(index=False, lineterminator="\r\n").encode())
        result.save()
        store.write(ANSWER, json.dumps(result.to_dict(), indent=2).encode())  # last, because it marks the end
    return result


def is_audit(folder: str | PathLike[str]) -> bool:
    store = Store(folder)
    try:
        return store.exists(REQUEST) or store.exists(ANSWER)
    except OSError:
        return False


def load_audit(folder: str | PathLike[str]) -> Audit:
    """Open the folder of an audit that has ended."""
    store = Store(folder)
    try:
        content = store.read(ANSWER)
    except OSError:
        cause = "has not ended; the same command resumes it" if is_audit(folder) else "is not there"
        if is_audit(folder) and store.exists(EARLIER):
            cause += f". Its earlier answers are the folders in {store.where(EARLIER)}"
        raise InputError(f"the audit in {store} {cause}") from None
    damaged = f"{store.where(ANSWER)} is damaged, and the same command writes it again"
    try:
        found = load_json(content, "it")
    except InputError as error:
        raise InputError(f"{damaged}: {error}") from None
    if not isinstance(found, dict):
        raise InputError(f"{damaged}: it holds no object")
    if found.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{store} has audit format {found.get('format_version')}, which this rfc cannot read")
    result = Audit({key: value for key, value in found.items() if key != "summary"}, store)
    try:
        _tell_in_every_way(result)
    except KeyError as error:
        raise InputError(f"{damaged}: it lacks {error}") from None
    except (ArithmeticError, AttributeError, LookupError, StopIteration, TemplateError, TypeError, ValueError) as error:
        raise InputError(f"{damaged}: it holds an impossible value ({error})") from None
    return result


def _tell_in_every_way(result: Audit) -> None:
    """An answer is sound if all that is made from it can be made."""
    repr(result)
    len(result.members)
    choices = [(False, False), (True, False)]
    if not result._found.get("aggregate_only"):
        choices.append((False, True))
    for aggregate_only, show_people in choices:
        result.text(aggregate_only, show_people)
        result.html(aggregate_only, show_people)
