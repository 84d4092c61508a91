"""How a smallest coalition is printed."""

import sys

from rfc.cli.display import print_table
from rfc.cli.verdict import show_troubles
from rfc.datasets.table import listing
from rfc.poisoning.coalition import MEMBERS, Coalition
from rfc.report import wording
from rfc.report.narrator import coalition
from rfc.report.privacy import redaction

_MOST_NAMED = 30


def fields_of(found: Coalition, show_people: bool) -> dict[str, object]:
    about = coalition.as_told(found.run.metadata["coalition"], show_people)
    listed = bool(found.run.path and len(found.members))
    return {**about, "members": found.members if show_people else [], "members_file": MEMBERS if listed else None}


def show_coalition(found: Coalition, show_people: bool) -> None:
    run, about = found.run, coalition.as_told(found.run.metadata["coalition"], show_people)
    trial = run.trials.iloc[0]
    print(f"{trial.clusterer} on {trial.dataset}: {trial.objective} {wording.scored_on(run.trials)}")
    header = ["fraction", "attackers", "who lie", "search", "clean", "attacked [95%]", f"breaks {found.floor:g}"]
    rows = [
        [
            f"{point['fraction']:.4f}", f"{point['attackers']:,}", f"{point['liars']:,}", point["search"],
            wording.number(point["clean"]), wording.interval(point, "attacked", sign=""), coalition.breaks(point),
        ]
        for point in found.curve.to_dict("records")
    ]  # fmt: skip
    print_table([header, *rows])
    print("", coalition.headline(about), *coalition.details(about), sep="\n")
    people = (found.members.row >= 0).any()  # fake rows are nobody
    if people and not show_people:
        print(redaction.where_listed(MEMBERS if run.path else None))
    elif people:
        named = found.members.id.notna().all()
        who = listing(found.members["id" if named else "row"].tolist(), _MOST_NAMED)
        print(f"Their {'identifiers' if named else 'rows, from 0'}: {who}.", f"{MEMBERS} has them." * bool(run.path))
    least = run.summary.nsmallest(1, "fraction").iloc[0]
    if overruled := wording.overruled(least):
        print(overruled)
    sys.stdout.flush()
    for message in least.warnings:
        print(f"warning: {message}", file=sys.stderr)
    show_troubles(run)
