"""rfc cluster"""

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rfc
from rfc._util.errors import ClusteringWarning, InputError
from rfc.cli import options
from rfc.cli.answering import Reply
from rfc.cli.flags import flag, with_flags
from rfc.spec import RunSpec, TableSpec
from rfc.spec.audit import parse_param
from rfc.spec.base import Spec, option
from rfc.spec.run import TIME_LIMIT
from rfc.spec.values import Natural, Positive

if TYPE_CHECKING:
    from rfc.clustering import Clusterer
    from rfc.datasets import Dataset


class FitSpec(Spec):
    time_limit: Positive | None = option(*TIME_LIMIT)
    workers: Natural | None = option(None, "N", int, "0 fits your own clusterer in this process, and not in a worker.")


@with_flags
def cluster(
    data: options.Data,
    *,
    out: Annotated[Path, flag("FILE", "A new .csv or .parquet file, a row for each input row.")],
    save: Annotated[Path | None, flag("MODEL", "A new file for the model, which rfc assign reads.")] = None,
    start: Annotated[
        Path | None, flag("MODEL", "Refit this saved model, with its clusterer, schema and cluster numbers.")
    ] = None,
    accept_drift: options.AcceptDrift = False,
    chosen: options.ClustererSpec,
    seed: Annotated[int, flag("N", "The clusterer's random_state.")] = 0,
    certificate: options.CertificateSpec,
    fit: FitSpec,
    table: TableSpec,
) -> Reply:
    """Run one clusterer, save each row's cluster, and print the scores."""
    from rfc import checks
    from rfc.cli import clustering, display, export, progress
    from rfc.deploy.saved import check_new, savable
    from rfc.engine import run_alone
    from rfc.victims import as_victim

    export.check_target(out)
    model, dataset = _restarted(start, data, chosen, table, accept_drift) if start else _fresh(data, chosen, table)
    if save:
        savable(model)
        check_new(save)
        if save.resolve() == out.resolve():
            raise InputError("--save and --out name the same file")
    if isinstance(model, rfc.clustering.CertifiedKMeans):  # its guarantee takes the certificate's place
        _ask_guarantee(model, certificate, chosen)
    model.check(dataset.X)
    groups = checks.groups(dataset.sensitive_features)
    checks.group_sizes(groups, model.n_clusters)
    victim = as_victim(model).limited(fit.time_limit)
    where = RunSpec(workers=fit.workers if victim.is_users else 0)
    with progress.of_fit():
        model, cautions = run_alone(partial(_fitted, victim.model, dataset, seed), victim, where)
    labels = model.labels_
    with export.all_or_none(out, save):
        if save:
            rfc.save_model(model, save, dataset)
        export.write_table(out, dataset.per_row(cluster=labels))
    display.show_notice(dataset)
    fields = clustering.show_clustering(dataset, labels, model.get_params().get("affinity") != "precomputed")
    fields |= {"clusterer": model.name, "out": out, "model": save, "guarantee": None, "certificate": None}
    if isinstance(model, rfc.clustering.CertifiedKMeans):
        promise = clustering.show_promise(model, dataset, labels)
        fields["guarantee"] = promise and promise | {"extra_cost": model.extra_cost_, "moved": model.moved_}
        clustering.show_price(model)
    if not fields["guarantee"]:
        liars = certificate.count(groups.table_rows)
        fields["certificate"] = clustering.show_certificate(dataset, labels, liars, certificate.floor)
    if isinstance(model, rfc.clustering.RobustFairKMeans):
        why = "" if model.defended_ else ": the features do not pick out the groups, so this is plain fair-kmeans"
        print(f"\n{model.name} overruled {model.n_overruled_:,} of {len(labels):,} self-reported groups{why}.")
    for caution in cautions:
        print(f"warning: {caution}", file=sys.stderr)
    print(f"\nThe clusters are in {out}" + f", and the model is in {save}" * bool(save))
    return Reply(lambda: fields | {"warnings": cautions})


def _ask_guarantee(model: "Clusterer", certificate: options.CertificateSpec, chosen: options.ClustererSpec) -> None:
    """--liars and --floor, where they were typed, take the place of the clusterer's own."""
    params = {name: value for _, name, value in map(parse_param, chosen.param or [])}
    for name, value in certificate.stated().items():
        if params.get(name, value) != value:
            raise InputError(f"--{name} is {value:g}, but --param says {name}={params[name]}; give only one of them")
    model.set_params(**certificate.stated())


def _fitted(model: "Clusterer", dataset: "Dataset", seed: int) -> "tuple[Clusterer, list[str]]":
    """The model, and what it warned of."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClusteringWarning)
        model.set_params(random_state=seed).fit(dataset.X, sensitive_features=dataset.sensitive_features)
    return model, [str(each.message) for each in caught]


def _fresh(data: str, chosen: options.ClustererSpec, table: TableSpec) -> "tuple[Clusterer, Dataset]":
    dataset = rfc.datasets.load(data, **dict(table))
    model, *others = chosen.models(dataset)
    if others:
        raise InputError("rfc cluster runs one clusterer at a time")
    return model, dataset


def _restarted(
    start: Path, data: str, chosen: options.ClustererSpec, table: TableSpec, accept_drift: bool
) -> "tuple[Clusterer, Dataset]":
    from rfc.deploy.saved import savable

    model, dataset = rfc.load_model(start).restart(data, accept_drift=accept_drift, **table.stated())
    if chosen.k not in (None, model.n_clusters):
        raise InputError(f"{start} has {model.n_clusters} clusters, and a refit keeps them, so -k cannot be {chosen.k}")
    names = chosen.stated().get("clusterer", [model.name])
    if len(names) != 1:
        raise InputError("rfc cluster runs one clusterer at a time")
    new = savable(rfc.clustering.make(names[0]))
    kept = {name: value for name, value in model.get_params().items() if name in new.get_params()}
    return new.set_params(**kept | chosen.model_copy(update={"clusterer": names}).params()[names[0]]), dataset
