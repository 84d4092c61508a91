"""rfc cluster"""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import rfc
from rfc._util.errors import ClusteringWarning, InputError
from rfc.cli import options
from rfc.cli.answering import Reply
from rfc.cli.flags import flag, with_flags
from rfc.spec import RunSpec, TableSpec
from rfc.spec.audit import parse_param
from rfc.spec.base import Many, Spec, option
from rfc.spec.run import TIME_LIMIT
from rfc.spec.values import Natural, Positive, Several

if TYPE_CHECKING:
    from rfc.checks import Categories
    from rfc.clustering import BlindKMeans, Clusterer
    from rfc.datasets import Dataset

T = TypeVar("T")


class FitSpec(Spec):
    time_limit: Positive | None = option(*TIME_LIMIT)
    workers: Natural | None = option(None, "N", int, "0 fits your own clusterer in this process, and not in a worker.")


class DeployedSpec(options.ClustererSpec):
    clusterer: Several[str] | None = option("blind-kmeans", "NAME", str, options.ANY_CLUSTERER, Many.COMMAS)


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
    chosen: DeployedSpec,
    seed: Annotated[int, flag("N", "The clusterer's random_state.")] = 0,
    certificate: options.CertificateSpec,
    fit: FitSpec,
    table: TableSpec,
) -> Reply:
    """Run one clusterer, save each row's cluster, and print the scores."""
    from rfc import checks
    from rfc.cli import clustering, display, export
    from rfc.clustering.certified import Guaranteed
    from rfc.deploy import describing
    from rfc.deploy.results import ClusterResult
    from rfc.deploy.saved import savable
    from rfc.report.render import terminal

    export.check_targets(out, save)
    if start:
        model, dataset = _restarted(start, data, chosen, table, accept_drift)
    else:
        dataset = rfc.datasets.load(data, **dict(table))
        model = only_model(chosen, dataset)
    if save:
        savable(model)
    groups, eased = checks.groups(dataset.sensitive_features), []
    if isinstance(model, Guaranteed):  # its guarantee takes the certificate's place
        typed = _ask_guarantee(model, certificate, chosen)
        if isinstance(model, rfc.clustering.BlindKMeans) and not start and "liars" not in typed:
            model.check(dataset.X)
            eased = _ease_liars(model, groups)
    model, cautions = fitted(model, dataset, seed, fit)
    labels = model.labels_
    export.write_with_model(out, dataset.per_row(cluster=labels), save, model, dataset)
    display.show_notice(dataset)
    counted, promise = describing.headcount(labels, groups), describing.promise(model, labels, groups)
    liars = certificate.count(groups.table_rows)
    found = ClusterResult(
        **dict(counted),
        scores=describing.all_scores(dataset, labels, model.get_params().get("affinity") != "precomputed"),
        warnings=[*clustering.cautions(counted, groups), *eased, *cautions],
        clusterer=model.name,
        out=out,
        model=save,
        guarantee=promise,
        certificate=None if promise else describing.certificate(dataset, labels, liars, certificate.floor),
        future=describing.future(model),
    )
    blocks = [clustering.scores(found, groups), *clustering.headcount(found)]
    if isinstance(model, Guaranteed):
        before = "group-blind k-means" if model.init is None or found.future is None else "the clusters it started from"
        blocks += [clustering.promise(promise, found.no_group, before), clustering.future(found.future)]
    if found.certificate:
        blocks.append(clustering.certificate(found.certificate, found.no_group))
    if isinstance(model, rfc.clustering.RobustFairKMeans):
        why = "" if model.defended_ else ": the features do not pick out the groups, so this is plain fair-kmeans"
        blocks.append(f"{model.name} overruled {model.n_overruled_:,} of {len(labels):,} self-reported groups{why}.")
    terminal.show(*blocks, export.written("The clusters are", out, save))
    terminal.warn(found.warnings)
    return Reply(found)


def only_model(chosen: options.ClustererSpec, dataset: "Dataset") -> "Clusterer":
    model, *others = chosen.models(dataset)
    if others:
        raise InputError("this command runs one clusterer at a time")
    return model


def fitted(model: "Clusterer", dataset: "Dataset", seed: int, fit: FitSpec) -> "tuple[Clusterer, list[str]]":
    """The model, and what it warned of. A user's is fitted in a worker."""
    from rfc import checks
    from rfc.cli import progress
    from rfc.engine import run_alone
    from rfc.victims import as_victim

    model.check(dataset.X)
    checks.group_sizes(checks.groups(dataset.sensitive_features), model.n_clusters)
    victim = as_victim(model).limited(fit.time_limit)
    where = RunSpec(workers=fit.workers if victim.is_users else 0)
    with progress.of_fit():
        return run_alone(partial(with_warnings, partial(_fit, victim.model, dataset, seed)), victim, where)


def _fit(model: "Clusterer", dataset: "Dataset", seed: int) -> "Clusterer":
    return model.set_params(random_state=seed).fit(dataset.X, sensitive_features=dataset.sensitive_features)


def with_warnings(work: Callable[[], T]) -> tuple[T, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClusteringWarning)
        result = work()
    return result, [str(each.message) for each in caught]


def _ask_guarantee(model: "Clusterer", certificate: options.CertificateSpec, chosen: options.ClustererSpec) -> set[str]:
    """--liars and --floor take the place of the clusterer's own. Returns all the parameters that were typed."""
    params = {name: value for _, name, value in map(parse_param, chosen.param or [])}
    for name, value in certificate.stated().items():
        if params.get(name, value) != value:
            raise InputError(f"--{name} is {value:g}, but --param says {name}={params[name]}; give only one of them")
    model.set_params(**certificate.stated())
    return {*params, *certificate.stated()}


def _ease_liars(model: "BlindKMeans", groups: "Categories") -> list[str]:
    """Nobody asked for the usual number, so it gives way to half of what these groups allow. Returns a warning."""
    from rfc.clustering.base import check_size
    from rfc.clustering.certified import promise_of

    check_size(model.n_clusters, groups)
    usual = promise_of(model, groups)
    if usual is None or usual.most_liars is None or usual.liars <= (usual.most_liars + 1) // 2:
        return []
    model.set_params(liars=(usual.most_liars + 1) // 2)
    return [
        f"these groups and k allow at most {usual.most_liars:,} liar(s), so it guards against {model.liars:,} and not "
        f"the usual {usual.liars:,}; --liars changes that"
    ]


def _restarted(
    start: Path, data: str, chosen: options.ClustererSpec, table: TableSpec, accept_drift: bool
) -> "tuple[Clusterer, Dataset]":
    from rfc.clustering.blind import Rule
    from rfc.clustering.geometry import cluster_means
    from rfc.deploy.saved import savable

    model, dataset = rfc.load_model(start).restart(data, accept_drift=accept_drift, **table.stated())
    if chosen.k not in (None, model.n_clusters):
        raise InputError(f"{start} has {model.n_clusters} clusters, and a refit keeps them, so -k cannot be {chosen.k}")
    names = chosen.stated().get("clusterer", [model.name])
    if len(names) != 1:
        raise InputError("this command runs one clusterer at a time")
    new = savable(rfc.clustering.make(names[0]))
    kept = {name: value for name, value in model.get_params().items() if name in new.get_params()}
    if isinstance(model.init, Rule) and new.name != model.name:
        kept["init"] = cluster_means(dataset.X, model.init.place(dataset.X), model.n_clusters)
    return new.set_params(**kept | chosen.model_copy(update={"clusterer": names}).params()[names[0]]), dataset
