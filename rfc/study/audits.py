"""A job file of audits."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike

from rfc._util.errors import InputError
from rfc.auditing import Audit
from rfc.auditing.request import AuditRequest
from rfc.auditing.steps import carry_out
from rfc.engine import Stage, folder_names, within
from rfc.spec import DataSpec, RunSpec, with_keywords
from rfc.spec.audit import AuditSpec
from rfc.spec.data import SurveySpec
from rfc.study.data import as_named, blaming, find_source, folder_of, load_data
from rfc.study.jobfile import DataEntry, read_job


def load_audits(path: str | PathLike[str], quick: bool = False) -> dict[str, AuditRequest]:
    """Each one checked, by the name of its folder. One whose data is optional and absent is left out."""
    job, folder, requests = read_job(path, quick), folder_of(path), []
    for number, entry in enumerate(job.audit, 1):
        about = job.data.get(entry.data, DataEntry())
        with blaming(f"{path}: [[audit]] number {number}"):
            source = find_source(entry.data, about, folder)
            if source is None:
                continue
            spec, asked = AuditSpec.from_written(entry.written()), SurveySpec.from_written(entry.written())
            table = load_data(entry.data, about, folder, job.quick.rows) if about.rows or job.quick.rows else source
            reading = DataSpec.from_written(about.written())
            request = AuditRequest.of(table, reading, asked, spec, entry.clusterer, entry.k, entry.params)
            survey = replace(request.survey, data=as_named(request.data, entry.data, about))
            requests.append(replace(request, survey=survey))
    if not requests:
        raise InputError(f"{path} has no [[audit]] whose data is present")
    names = (f"{each.data.name}-{each.victim.name if each.victim else 'clusters'}" for each in requests)
    return dict(zip(folder_names(names), requests, strict=True))


def each_audit(requests: dict[str, AuditRequest], where: RunSpec, progress: Stage | None) -> Iterator[Audit]:
    for name, request in requests.items():
        yield carry_out(request, within(where, name), progress)


@with_keywords
def run_audits(path: str | PathLike[str], *, where: RunSpec, progress: Stage | None = None) -> list[Audit]:
    """Run a job file's audits, each into a folder within `out`. `progress` is as in `rfc.audit`."""
    return list(each_audit(load_audits(path), where, progress))
