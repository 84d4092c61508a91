"""The throughput benchmark's figure."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure


def draw(table: pd.DataFrame, path: Path) -> None:
    of = {measure: table[table.measure == measure] for measure in table.measure}
    figure = Figure((11, 6.2), layout="constrained")
    top, bottom = figure.subfigures(2, squeeze=False).flat
    rates, baseline = of.get("queries_per_second"), of.get("baseline_queries_per_second")
    if rates is not None:
        panels = top.subplots(1, rates.clusterer.nunique(), sharey=True)
        for panel, (name, own) in zip(panels, rates.groupby("clusterer", sort=False), strict=True):
            for workers, line in own.groupby("workers"):
                panel.loglog(line.rows, line.value, "o-", label=f"{workers:.0f} worker(s)" if workers else "in process")
            if baseline is not None:
                plain = baseline[baseline.clusterer == name]
                panel.loglog(plain.rows, plain.value, "s--", color="grey", label="baseline")
            panel.set(title=name, xlabel="rows")
        panels[0].set_ylabel("queries a second")
        panels[0].legend(frameon=False)
    costs, sizes = bottom.subplots(1, 2)
    if "quick_ms" in of:
        bars = {"quick_ms": "quick refits", "slow_ms": "slow refits", "few_ms": "fewer trials than workers"}
        for shift, (measure, label) in zip((-0.28, 0, 0.28), bars.items(), strict=True):
            costs.bar([at + shift for at in range(len(of[measure]))], of[measure].value, 0.28, label=label, log=True)
        costs.set_xticks(range(len(of["quick_ms"])), of["quick_ms"].search)
        costs.set(title="The driver's cost", ylabel="CPU ms a query")
        costs.legend(frameon=False)
    if "driver_gb" in of:
        sizes.plot(of["driver_gb"].trials, of["driver_gb"].value, "o-")
        sizes.set(title="The driver's memory", xlabel="trials done", ylabel="GB")
        sizes.set_ylim(0, 1.3 * of["driver_gb"].value.max())
    figure.savefig(path, dpi=90)
