"""Benchmarks of the aimed search, which write their tables into the findings. Exits 1 if a target is missed.

The runs on public data are kept under --out, and one that is already there is not repeated.
"""

import argparse
import sys
import warnings
from pathlib import Path

import rfc
from benchmarks.coalition import counts, ensemble, fsc, searches, tiny
from benchmarks.coalition.ensemble import VICTIMS

PARTS = ("ensemble", "counts", "tiny", "searches", "fsc")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coalition", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--victims", nargs="+", choices=VICTIMS, default=VICTIMS, help="of the part ensemble")
    parser.add_argument("--seed", type=int, default=0, help="of the part ensemble")
    parser.add_argument("--out", type=Path, default=Path("runs/coalition"))
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)

    met = []
    if "ensemble" in args.parts:
        met.append(ensemble.compare(args.victims, args.seed))
    if "counts" in args.parts:
        counts.tabulate(args.out)
    if "tiny" in args.parts:
        met.append(tiny.compare())
    if "searches" in args.parts:
        met.append(searches.compare(args.out))
    if "fsc" in args.parts:
        fsc.explain()
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
