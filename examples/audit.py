"""Audit a way to segment customers: `python examples/audit.py`. It writes into runs/example-audit."""

import numpy as np
import pandas as pd

import rfc

# Put your own table here, or give rfc.audit the path of a CSV, Excel or Parquet file.
rng = np.random.default_rng(0)
sex = rng.choice(["female", "male"], 300)
customers = pd.DataFrame(
    {
        "customer": [f"C{number:03}" for number in range(300)],
        "sex": sex,
        "age": rng.integers(18, 80, 300),
        "income": rng.normal(np.where(sex == "female", 40_000, 52_000), 9_000).round(),
    }
)

# Do four segments from fair k-means stay fair if 15 customers misreport their sex?
# The clusterer may also be your own, or scikit-learn's, such as KMeans(4) or a Pipeline.
found = rfc.audit(
    customers, group="sex", id="customer", clusterer="fair-kmeans", k=4, must_survive=15, out="runs/example-audit"
)
print(found)

# A program can read the answer too.
print("Outcome:", found.outcome)
print("Liars needed:", found.answer.liars.count)

# The folder holds personal data. This page does not, so it can be shared.
print("Page to share:", found.save("runs/example-audit.html", aggregate_only=True))
