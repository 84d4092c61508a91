"""What a user's Pipeline is given: the table's own columns, and among them the groups' if it can take those.

A Pipeline does not say which columns it reads. To withhold one that it does read could pass it falsely, so it is
offered the groups' columns, and goes without only if it plainly drops them or cannot be fitted with them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sklearn.pipeline import Pipeline

from rfc.auditing.request import AuditRequest
from rfc.datasets.survey import OwnColumns
from rfc.datasets.table import listing
from rfc.engine import run_alone
from rfc.spec import RunSpec
from rfc.victims.own import OwnVictim
from rfc.victims.tabular import GroupColumns, drops


def arranged(request: AuditRequest, where: RunSpec) -> AuditRequest:
    """The request with the first form of the table that its Pipeline can be fitted on. Any other stays as it is."""
    victim = request.victim
    if not isinstance(victim, OwnVictim) or not isinstance(victim.source, Pipeline):
        return request
    own = request.survey.own_columns()
    if own is None:
        return request
    forms = list(_forms(request, victim, own))
    place, blank = run_alone(partial(_first_that_fits, forms, own), request.target, where, len(forms))
    chosen = forms[place]
    if blank:
        chosen = _with_groups(request, victim, own, blank=True)
    if chosen.table is None:
        return chosen
    given = own.frame.columns if chosen.reads_group_columns else chosen.table.columns
    notice = (*request.data.notice, f"{victim.name} is given the table's own columns: {listing(given, 30)}")
    return replace(chosen, survey=replace(request.survey, data=replace(request.data, notice=notice)))


def _forms(request: AuditRequest, victim: OwnVictim, own: OwnColumns) -> Iterator[AuditRequest]:
    """In the order in which they are tried. The last has the encoded features."""
    apart = victim.sees_groups or request.reading.features  # it gets the groups by name, or the user chose its columns
    if own.groups and not apart:
        yield _with_groups(request, victim, own, blank=False)
    yield replace(request, table=own.frame.drop(columns=own.groups))
    if own.groups and apart:
        yield _with_groups(request, victim, own, blank=False)
    yield request


def _with_groups(request: AuditRequest, victim: OwnVictim, own: OwnColumns, blank: bool) -> AuditRequest:
    table, columns = GroupColumns.split(own.frame, own.groups, request.groups, blank)
    return replace(request, victim=victim.having(group_columns=columns), table=table)


def _first_that_fits(forms: list[AuditRequest], own: OwnColumns) -> tuple[int, bool]:
    """Its place, and whether the Pipeline drops the groups' columns. If none fits, the first one's error is raised."""
    errors = []
    for place, form in enumerate(forms):
        try:
            form.target.fit(form.people, 0)
        except Exception as error:
            errors.append(error)
            continue
        return place, form.reads_group_columns and drops(form.target.source, own.frame, own.groups)
    raise errors[0]
