"""Whether a clusterer gives away the group of one person, which a gain on average can hide."""

from dataclasses import dataclass

from rfc.auditing.sitting import Sitting
from rfc.datasets.population import Population
from rfc.engine import FitFailed
from rfc.judging.audit_answer import Leakage
from rfc.judging.intervals import Estimate
from rfc.judging.leakage import CLEAR_EPSILON, judge_with_one_person
from rfc.reconstruction.canaries import Guessed, guess_canaries
from rfc.reconstruction.deciding import decided_by_own_report
from rfc.victims import Victim


@dataclass(frozen=True)
class OnePerson:
    """What could not be tested is None, and `trouble` says why, unless there was nothing to refit."""

    decided: Estimate | None = None
    tossed: Guessed | None = None
    trouble: str | None = None

    @property
    def settles_it(self) -> bool:
        return self.tossed is not None and self.tossed.epsilon >= CLEAR_EPSILON

    def added_to(self, average: Leakage) -> Leakage:
        """With these figures, and the verdict on both."""
        found = dict(average)
        if self.decided:
            found["decided_share"], found["decided_low"], found["decided_high"] = self.decided
        if self.tossed:
            found["canaries"], found["canary_guesses"], found["canary_hits"] = self.tossed
            found["epsilon"] = self.tossed.epsilon
        if self.trouble:
            found["warnings"] = [*average.warnings, f"single people could not be tested, because {self.trouble}"]
        overruled = judge_with_one_person(average.verdict, found["epsilon"], found["decided_low"], bool(self.trouble))
        if overruled:
            found["verdict"], found["reason"] = overruled
        return Leakage(**found)


def measure(sitting: Sitting, victim: Victim, people: Population) -> OnePerson:
    """One that never sees the groups needs no refit."""
    if not victim.sees_groups:
        return OnePerson(Estimate(0, 0, 0), Guessed(0, 0, 0))
    progress = sitting.keywords("guessing single people's groups", "canaries")["progress"]
    try:
        decided = decided_by_own_report(victim, people, sitting.where)
        tossed = guess_canaries(victim, people, sitting.where, progress)
    except FitFailed as error:
        return OnePerson(trouble=str(error))
    if not tossed.canaries:
        return OnePerson(decided, trouble=f"{victim.name} gave no clusters once some groups were changed")
    return OnePerson(decided, tossed)
