"""Which jobs make up each study, and where their runs are kept."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
JOBS = ROOT / "jobs"


@dataclass(frozen=True)
class Experiment:
    """jobs/NAME.toml has the full settings. One that is too slow for a small machine also has jobs/cut/NAME.toml."""

    name: str
    study: str
    origin: str

    def job(self, cut: bool) -> Path:
        return (JOBS / "cut" if cut else JOBS) / f"{self.name}.toml"

    def folder(self, runs: Path, cut: bool) -> Path:
        return runs / (f"cut-{self.name}" if cut else self.name)


EXPERIMENTS = (
    Experiment("attack-15-of-pool", "study", "Tables 2, 4, 5, 9, 11"),
    Experiment("attack-15-of-rows", "study", "the same"),
    Experiment("attack-sweep", "study", "Figures 1, 3"),
    Experiment("kfc-objectives", "study", "Table 7"),
    Experiment("min-cluster-ratio", "study", "Table 12"),
    Experiment("combined-grid", "study", "Table 12"),
    Experiment("cfc-ablation", "study", "Figure 2"),
    Experiment("cfc-tables", "study", "Tables 3, 5, 10"),
    Experiment("cfc-full-training", "study", "the same"),
    Experiment("cfc-other-attacks", "study", "Table 13"),
    Experiment("cfc-sweep", "study", "Figure 4"),
    Experiment("reconstruction-post", "ferry", "Ferry's first table"),
    Experiment("reconstruction-pre", "ferry", "Ferry's second table"),
    Experiment("reconstruction-in", "ferry", "Ferry's figures"),
    Experiment("every-search", "own", "ours"),
)
STUDIES = tuple(dict.fromkeys(each.study for each in EXPERIMENTS))
