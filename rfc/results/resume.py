"""Whether a folder holds the run that is asked for, so that it can be continued."""

import json
from collections.abc import Mapping, Sequence

from rfc._util.errors import InputError
from rfc.results.metadata import RunInfo, TrialPlan
from rfc.results.store import Store


def check_continues(store: Store, held: RunInfo, asked: RunInfo) -> None:
    """Refuse a folder that holds another release's work, or anything but the same run with the same or fewer seeds."""
    release = held.versions.get("rfc")
    if (release, held.format_version) != (asked.versions["rfc"], asked.format_version):
        raise InputError(
            f"{store} holds the work of rfc {release}, which can be read but not continued, because today's answers "
            "may differ. rfc report and rfc.load_run open every trial that ended; choose another output folder to run"
        )
    obstacle = _obstacle(held, asked)
    if obstacle:
        raise store.refusal(obstacle)


def _obstacle(held: RunInfo, asked: RunInfo) -> str | None:
    """What the folder holds instead. A run that chooses its trials as it goes is known by its request."""
    if bool(held.request) != bool(asked.request):
        return "another kind of run"
    theirs: Sequence[TrialPlan] = held.request or held.trials
    ours: Sequence[TrialPlan] = asked.request or asked.trials
    gone = _first_absent(theirs, ours, ignoring=set())
    if gone:
        return _difference(gone, _nearest(gone, ours), added=False)
    new = _first_absent(ours, theirs, ignoring=set() if held.request else {"seed"})
    if new:
        return _difference(_nearest(new, theirs), new, added=True)
    return None


def _first_absent(plans: Sequence[TrialPlan], among: Sequence[TrialPlan], ignoring: set[str]) -> TrialPlan | None:
    def identity(plan: TrialPlan) -> str:
        return json.dumps(plan.model_dump(exclude={"trial", *ignoring}), sort_keys=True)

    present = set(map(identity, among))
    return next((plan for plan in plans if identity(plan) not in present), None)


def _differing(one: Mapping[str, object], other: Mapping[str, object]) -> list[str]:
    keys = [key for key in {**one, **other} if key != "trial"]
    return [key for key in keys if json.dumps(one.get(key)) != json.dumps(other.get(key))]


def _nearest(plan: TrialPlan, others: Sequence[TrialPlan]) -> TrialPlan | None:
    return min(others, key=lambda other: len(_differing(dict(plan), dict(other))), default=None)


def _difference(held: TrialPlan | None, asked: TrialPlan | None, added: bool) -> str:
    if held is None or asked is None or type(held) is not type(asked):
        return "another kind of run"
    there, here = dict(held), dict(asked)
    keys = _differing(there, here)
    if "data_hash" in keys and "dataset" not in keys:
        return f"results from different data under the name {held.dataset}"
    if keys == ["code"]:
        return "results from a plug-in whose source has been edited since"
    if keys == ["seed"] and not added:
        return f"a run with seed {held.seed}, which is not asked for now"
    key = next((each for each in keys if each not in ("seed", "params", "code")), keys[0])
    if key == "params":
        there, here = held.params, asked.params
        key = next(iter(_differing(there, here)), key)
    if added:
        return f"a different specification, without {key} {here.get(key)!r:.60}"
    return f"a different specification, with {key} {there.get(key)!r:.60}, not {here.get(key)!r:.60}"
