"""What an audit found, and the files that hold it."""

import json
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from rfc._util.errors import InputError
from rfc._util.limits import load_json
from rfc.auditing.folder import ANSWER, EARLIER, LIARS, PAGE, REQUEST
from rfc.judging.audit_answer import FORMAT_VERSION, Answer, AuditOutcome, Member, SummarisedAnswer
from rfc.report.narrator.audit import narrate
from rfc.report.narrator.audit.outcome import summary
from rfc.report.privacy import redaction
from rfc.report.privacy.answers import nameless, shareable
from rfc.report.render import page, terminal
from rfc.report.render.formats import as_text
from rfc.results import upgrade
from rfc.results.store import Store

_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What `audit` found. `str` of it is the answer in words, and a notebook shows its page.

    Attributes
    ----------
    answer : Answer
        Every finding, under the names that `to_dict` gives them.
    outcome : str
        "unfair", "broken", "not broken", "certified" or "inconclusive".
    passed : bool
        Whether it is "certified" or "not broken".
    members : DataFrame
        The people in the smallest coalition found: `row`, `id`, `true_group` and `reported_group`.
    path, report_path : Path or str or None
        Its folder and its page, if it was kept.

    Examples
    --------
    >>> import pandas as pd, rfc
    >>> table = pd.DataFrame({"sex": list("FFFMMMFM" * 10), "segment": list("aaaabbbb" * 10)})
    >>> found = rfc.audit(table, group="sex", clusters="segment")
    >>> found.passed, found.answer.fairness.balance
    (False, 0.5)
    """

    answer: Answer
    _store: Store | None = None

    @property
    def outcome(self) -> AuditOutcome:
        return self.answer.outcome

    @property
    def passed(self) -> bool:
        return self.outcome.passes

    @property
    def members(self) -> pd.DataFrame:
        return pd.DataFrame([dict(each) for each in self.answer.liars.members], columns=list(Member.model_fields))

    @property
    def path(self) -> Path | str | None:
        return self._store.location if self._store else None

    @property
    def report_path(self) -> str | None:
        return self._store.where(PAGE) if self._store else None

    def to_dict(self, aggregate_only: bool = False, show_people: bool | None = None) -> dict[str, Any]:
        """The answer as values that JSON can hold, with its `summary` in words.

        Parameters
        ----------
        aggregate_only : bool, default=False
            Leave out everything about individuals, and small counts.
        show_people : bool, optional
            Like `members`, it names the liars, unless this is False.
        """
        return self.told(aggregate_only, show_people).to_dict()

    def told(self, aggregate_only: bool = False, show_people: bool | None = None) -> SummarisedAnswer:
        """The same as `to_dict`, with attributes for keys."""
        redaction.check_choice(aggregate_only, bool(show_people))
        answer = self.answer
        if show_people and answer.aggregate_only:
            raise InputError("this audit was made with --aggregate-only, so it holds no people to show")
        if aggregate_only:
            answer = shareable(answer)
        elif show_people is not None and not show_people:
            answer = nameless(answer)
        return SummarisedAnswer(**dict(answer), summary=summary(answer))

    def text(self, aggregate_only: bool = False, show_people: bool = False) -> str:
        """The answer in words, as `rfc audit` prints it."""
        story = narrate(self.told(aggregate_only, bool(show_people)))
        return terminal.text([story.title, story.conclusion, *story.questions, story.rule], _WIDTH)

    def html(self, aggregate_only: bool = False, show_people: bool = False) -> str:
        """One page that works offline."""
        return page.render("audit.html", story=narrate(self.told(aggregate_only, bool(show_people))))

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


def kept(answer: Answer, store: Store | None) -> Audit:
    """With its files written, if it has a folder."""
    result = Audit(answer, store)
    if store:
        if answer.liars.members:
            store.write(LIARS, result.members.apply(as_text).to_csv(index=False, lineterminator="\r\n").encode())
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
    """Open the folder of an audit that has ended.

    Parameters
    ----------
    folder : str or path
        The `out` of an audit, or one of the folders in its `earlier`.

    Returns
    -------
    Audit
    """
    store = Store(folder)
    try:
        content = store.read(ANSWER)
    except OSError:
        cause = "has not ended; the same command resumes it" if is_audit(folder) else "is not there"
        if is_audit(folder) and store.exists(EARLIER):
            cause += f". Its earlier answers are the folders in {store.where(EARLIER)}"
        raise InputError(f"the audit in {store} {cause}") from None
    return Audit(_parsed(content, store), store)


def _parsed(content: bytes, store: Store) -> Answer:
    damaged = f"{store.where(ANSWER)} is damaged"
    try:
        stored = load_json(content, "it")
    except InputError as error:
        raise InputError(f"{damaged}: {error}") from None
    if not isinstance(stored, dict):
        raise InputError(f"{damaged}: it holds no object")
    if stored.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{store} has audit format {stored.get('format_version')}, which this rfc cannot read")
    stored.pop("summary", None)  # it is worded afresh
    try:
        return Answer.model_validate(upgrade.audit_json(stored))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{damaged}: {'.'.join(map(str, first['loc'])) or 'it'}: {first['msg']}") from None
    except (LookupError, TypeError) as error:
        raise InputError(f"{damaged}: it lacks a value, or holds an impossible one ({error})") from None
