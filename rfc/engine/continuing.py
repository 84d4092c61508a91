"""Checks that what a folder holds would come out the same today, so that old and new results are never mixed."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rfc._util.errors import InputError
from rfc._util.plugins import LazyPickle
from rfc.engine.work import Planned, Trial, TrialJob, Work
from rfc.engine.workers import JobFailed, Routine
from rfc.results.folder import FolderWriter

_ALWAYS_USED = ("rfc", "highspy", "numba", "numpy", "scikit-learn", "scipy")


def check_versions(works: Sequence[Work], writer: FolderWriter) -> None:
    """Those of the packages that can change these works' results."""
    used = {*_ALWAYS_USED, *(package for work in works for package in work.packages())}
    before, now = writer.earlier.get("versions", {}), writer.metadata["versions"]
    if changed := [name for name in sorted(used & before.keys() & now.keys()) if before[name] != now[name]]:
        then, here = (" and ".join(f"{name} {versions[name]}" for name in changed) for versions in (before, now))
        raise InputError(
            f"{writer.folder} holds results from {then}, which may differ from those of {here}; "
            "install that to continue it, or choose another output folder"
        )


def witnesses(works: Sequence[Work], writer: FolderWriter) -> Iterator[Planned]:
    """Saved trials that between them use all of the users' code, in every combination. Finished ones are preferred."""
    for number, work in enumerate(works):
        own = [each for each in writer.metadata["trials"] if each.get("code")]
        chosen = {}
        for saved in sorted(own, key=lambda each: each["trial"] in writer.done):
            if writer.has_begun(saved["trial"]) and (trial := work.trial_like(saved)):
                chosen[saved["code"], trial.victim, saved.get("search"), saved.get("objective")] = trial
        yield from ((number, trial) for trial in chosen.values())


def recheck(work: Work, trial: Trial, writer: FolderWriter) -> Routine[None]:
    try:
        cause = None if (yield from work.recheck(trial, writer)) else "its labels or scores differ now"
    except JobFailed as error:
        cause = f"it fails now, with {error}" if trial.spec()["trial"] in writer.done else None
    if cause:
        raise InputError(
            f"{writer.folder} holds a trial of {trial.victim} that your code no longer repeats: {cause}. Something "
            "that the code uses has changed, or it ignores its seed; choose another output folder"
        )


@dataclass(frozen=True, eq=False)
class DeviceOf(TrialJob):
    """A job that asks a worker what it would fit this clusterer on."""

    model: LazyPickle

    @property
    def affinity(self) -> Hashable:
        return self

    def run(self, host: object) -> Mapping[str, str]:
        return self.model.content.device_in_use()


def note_device(name: str, model: object, writer: FolderWriter) -> Routine[None]:
    """Record it in run.json, or refuse to go on where the saved results came from another."""
    try:
        (found,) = yield [DeviceOf(LazyPickle(model))]
    except JobFailed:  # the trial fails too, and says why
        return
    devices: dict[str, Any] = writer.metadata.get("devices", {})
    if (before := writer.earlier.get("devices", {}).get(name, found)) != found:
        then, here = ("{device} with torch {torch}".format_map(each) for each in (before, found))
        raise InputError(
            f"{writer.folder} holds results of {name} on {then}, which differ from those on {here}; "
            "continue it there, or choose another output folder"
        )
    if name not in devices:
        writer.note(devices=devices | {name: found})
