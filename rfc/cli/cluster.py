"""rfc cluster"""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rfc
from rfc.cli import options
from rfc.cli.answering import Reply
from rfc.cli.flags import flag, with_flags
from rfc.errors import ClusteringWarning, InputError
from rfc.spec import FLOOR, TableSpec

if TYPE_CHECKING:
    from rfc.clustering import Clusterer
    from rfc.datasets import Dataset


@with_flags
def cluster(
    data: options.Data,
    *,
    out: Annotated[Path, flag("FILE", "A new .csv or .parquet file, a row for each input row.")],
    save: Annotated[Path | None, flag("MODEL", "A new file for the model, which rfc assign reads.")] = None,
    start: Annotated[
        Path | None, flag("MODEL", "Refit this saved model, with its clusterer, encoding and cluster numbers.")
    ] = None,
    chosen: options.ClustererSpec,
    seed: Annotated[int, flag("N", "The clusterer's random_state.")] = 0,
    certificate: options.CertificateSpec,
    table: TableSpec,
) -> Reply:
    """Run one clusterer, save each row's cluster, and print the scores."""
    from rfc import checks
    from rfc.cli import clustering, display, export, progress
    from rfc.deploy.saved import check_new, savable

    export.check_target(out)
    model, dataset = _restarted(start, data, chosen, table) if start else _fresh(data, chosen, table)
    if save:
        savable(model)
        check_new(save)
        if save.resolve() == out.resolve():
            raise InputError("--save and --out name the same file")
    if isinstance(model, rfc.clustering.CertifiedKMeans):  # its guarantee takes the certificate's place
        model.liars = model.liars if certificate.liars is None else certificate.liars
        model.floor = model.floor if certificate.floor == FLOOR else certificate.floor
    model.check(dataset.X)
    checks.group_sizes(checks.groups(dataset.sensitive_features), model.n_clusters)
    with warnings.catch_warnings(record=True) as caught, progress.of_fit():
        warnings.simplefilter("always", ClusteringWarning)
        model.set_params(random_state=seed).fit(dataset.X, sensitive_features=dataset.sensitive_features)
    labels = model.labels_
    if save:
        rfc.save_model(model, save, dataset)
    display.show_notice(dataset)
    export.write_table(out, dataset.per_row(cluster=labels))
    fields = clustering.show_clustering(dataset, labels, model.get_params().get("affinity") != "precomputed")
    fields |= {"clusterer": model.name, "out": out, "model": save, "guarantee": None, "certificate": None}
    if isinstance(model, rfc.clustering.CertifiedKMeans):
        price = {"extra_cost": model.extra_cost_, "moved": model.moved_}
        fields["guarantee"] = clustering.show_guarantee(model, dataset) | price
        clustering.show_price(model)
    else:
        fields["certificate"] = clustering.show_certificate(dataset, labels, certificate.liars, certificate.floor)
    if isinstance(model, rfc.clustering.RobustFairKMeans):
        why = "" if model.defended_ else ": the features do not pick out the groups, so this is plain fair-kmeans"
        print(f"\n{model.name} overruled {model.n_overruled_:,} of {len(labels):,} self-reported groups{why}.")
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    print(f"\nThe clusters are in {out}" + f", and the model is in {save}" * bool(save))
    return Reply(lambda: fields | {"warnings": [str(each.message) for each in caught]})


def _fresh(data: str, chosen: options.ClustererSpec, table: TableSpec) -> "tuple[Clusterer, Dataset]":
    dataset = rfc.datasets.load(data, **dict(table))
    model, *others = chosen.models(dataset)
    if others:
        raise InputError("rfc cluster runs one clusterer at a time")
    return model, dataset


def _restarted(start: Path, data: str, chosen: options.ClustererSpec, table: TableSpec) -> "tuple[Clusterer, Dataset]":
    from rfc.deploy.saved import savable

    model, dataset = rfc.load_model(start).restart(data, **dict(table))
    if chosen.k not in (None, model.n_clusters):
        raise InputError(f"{start} has {model.n_clusters} clusters, and a refit keeps them, so -k cannot be {chosen.k}")
    # The flag's default cannot be told from the same name typed out, so it gives way to the saved clusterer.
    names = [model.name] if chosen.clusterer == options.ClustererSpec().clusterer else chosen.clusterer or []
    if len(names) != 1:
        raise InputError("rfc cluster runs one clusterer at a time")
    new = savable(rfc.clustering.make(names[0]))
    kept = {name: value for name, value in model.get_params().items() if name in new.get_params()}
    return new.set_params(**kept | chosen.model_copy(update={"clusterer": names}).params()[names[0]]), dataset
