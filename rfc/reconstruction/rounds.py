"""Leakage on more seeds each round, until the answer is settled."""

from collections.abc import Callable, Sequence

from rfc.engine import Progress, open_runner
from rfc.judging.runs import LeakageRun
from rfc.reconstruction.work import LeakageWork
from rfc.spec import RunSpec


def run_until(
    is_settled: Callable[[LeakageRun], bool],
    work: LeakageWork,
    rounds: Sequence[int],
    where: RunSpec,
    progress: Progress | None = None,
) -> LeakageRun:
    """`rounds` has the number of seeds, from 0, that each round ends with. The run keeps those that were reached."""
    with open_runner([work], where, progress) as runner:
        writer, before = runner.writer, 0
        for seeds in rounds:
            runner.run([trial for trial in work.trials if before <= trial.seed < seeds])
            reached, before = [trial for trial in work.trials if trial.seed < seeds], seeds
            plans = [trial.plan() for trial in reached]
            holds_more = not writer.done <= {plan.trial for plan in plans}  # from an earlier sitting
            if not holds_more and is_settled(writer.so_far(plans).seen_as(LeakageRun)):
                break
        writer.note(trials=plans)
        return writer.finish().seen_as(LeakageRun)
