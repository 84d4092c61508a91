"""What every finding of an audit is worked out with."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from rfc.auditing.folder import Folder
from rfc.auditing.request import AuditRequest
from rfc.engine import Progress, Stage
from rfc.spec import RunSpec


@dataclass(frozen=True, eq=False)
class Sitting:
    """One go at an audit: what was asked, where its trials run and are kept, and who hears of them."""

    request: AuditRequest
    folder: Folder
    where: RunSpec
    progress: Stage | None

    def place(self, part: str) -> RunSpec:
        return self.where.model_copy(update={"out": self.folder.part(part)})

    def reporter(self, stage: str) -> Progress | None:
        return partial(self.progress, stage) if self.progress else None

    def keywords(self, stage: str, part: str) -> dict[str, Any]:
        """For a call that runs trials on the audited table, into the run folder called `part`."""
        data = self.request.data
        return {
            "X": self.request.features,
            "sensitive_features": data.sensitive_features,
            "dataset": data,
            "time_limit": self.request.spec.time_limit,
            "where": self.place(part),
            "progress": self.reporter(stage),
        }
