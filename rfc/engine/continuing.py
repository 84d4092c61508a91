"""Checks that what a folder holds would come out the same today, so that old and new results are never mixed."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from rfc._util.errors import InputError
from rfc._util.plugins import LazyPickle
from rfc.engine.work import Planned, Trial, TrialJob, Work
from rfc.engine.workers import JobFailed, Routine
from rfc.results.folder import FolderWriter
from rfc.results.metadata import Device

_ALWAYS_USED = ("highspy", "numba", "numpy", "scikit-learn", "scipy")


def settle_versions(works: Sequence[Work], writer: FolderWriter, adding: bool) -> None:
    """Trials are added only with the same versions of the packages that can change these works' results."""
    if writer.earlier is None:
        return
    before, now = writer.earlier.versions, writer.about.versions
    if not adding:
        writer.note(versions=before)
        return
    used = {*_ALWAYS_USED, *(package for work in works for package in work.packages())}
    changed = [name for name in sorted(used & before.keys() & now.keys()) if before[name] != now[name]]
    if changed:
        then, here = (" and ".join(f"{name} {versions[name]}" for name in changed) for versions in (before, now))
        raise InputError(
            f"{writer.folder} holds results from {then}, which may differ from those of {here}; "
            "install that to continue it, or choose another output folder"
        )


def witnesses(trials: Sequence[Planned], writer: FolderWriter) -> list[Planned]:
    """Saved trials that between them use all of the users' code, in every combination. Finished ones are preferred."""
    saved = [each for each in trials if each.trial.code and each.trial.id in writer.inherited]
    saved.sort(key=lambda each: each.trial.id in writer.done)
    return list({each.trial.uses: each for each in saved}.values())


def recheck(work: Work, trial: Trial, writer: FolderWriter) -> Routine[None]:
    try:
        cause = None if (yield from work.recheck(trial, writer)) else "its labels or scores differ now"
    except JobFailed as error:
        cause = f"it fails now, with {error}" if trial.id in writer.done else None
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
    device, devices = Device(**found), writer.about.devices
    if devices.get(name, device) != device:
        then, here = (f"{each.device} with torch {each.torch}" for each in (devices[name], device))
        raise InputError(
            f"{writer.folder} holds results of {name} on {then}, which differ from those on {here}; "
            "continue it there, or choose another output folder"
        )
    if name not in devices:
        writer.note(devices=devices | {name: device})
