"""Fit a forest on a cluster, from rows that fit a worker or from partitions that do not."""

from numbers import Integral
from typing import Any, TypeVar

import dask
from distributed import Client
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..estimators.bagged import BY_ROW, Bagged
from ..estimators.ensemble import Ensemble
from ..forest.forest import Forest
from ..forest.members import Distribution
from ..learn.bags import Origin
from ..table.overlap import join_sketches
from ..table.training import TrainingSet
from .cluster import Cluster, connect
from .growth import growing_on, tree_counter
from .partitions import list_partitions
from .samples import Part, Samples
from .survey import survey

AnyForest = TypeVar("AnyForest", bound=Ensemble)


def fit(
    estimator: AnyForest,
    X: Any,
    y: Any = None,
    client: Client | str | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    sample_rows: int | None = None,
) -> AnyForest:
    """Fit a forest with the cluster's cores, and return it. If that fails, it stays as it was.

    Parameters
    ----------
    X, y, sample_weight, groups
        As for the forest's own `fit`, which then gives the very same result. Or, but for `groups`,
        Dask DataFrames, Series or arrays with the same partitions. Their rows are dealt at random
        into samples that fit a worker, and each tree learns from one sample.

    client : distributed.Client or str
        Or the address of a scheduler. By default the current client or, if there is none, a
        cluster on this machine's loopback that lasts for this call.

    sample_rows : int
        The most rows in a sample. By default the smallest worker's memory decides.

    Examples
    --------
    >>> from quickwood import RandomForestRegressor
    >>> X, y = [[0], [1], [2], [3]], [5, 6, 7, 8]
    >>> model = fit(RandomForestRegressor(random_state=0), X, y)
    >>> model.predict([[1]]) == RandomForestRegressor(random_state=0).fit(X, y).predict([[1]])
    array([ True])
    """
    if not isinstance(estimator, Ensemble):
        raise TypeError(
            f"This needs a quickwood forest, whose trees it spreads; not {estimator!r:.60}."
        )
    estimator._validate_params()
    if sample_rows is not None and not (isinstance(sample_rows, Integral) and sample_rows > 0):
        raise ValueError(f"sample_rows must be a whole number above 0, not {sample_rows!r}.")
    if not dask.is_dask_collection(X):
        if sample_rows or any(map(dask.is_dask_collection, (y, sample_weight, groups))):
            raise ValueError("sample_rows, and a Dask collection for y, need one for X too.")
        by_group = {} if groups is None else {"groups": groups}
        with connect(client) as cluster, growing_on(cluster):
            return estimator.fit(X, y, sample_weight, **by_group)
    if groups is not None or (estimator.warm_start and estimator.__sklearn_is_fitted__()):
        raise ValueError(
            "groups and warm_start need rows that fit a worker, not a Dask collection."
        )
    partitions = list_partitions(X, y, sample_weight)
    with connect(client) as cluster:
        estimator.__dict__ = fit_partitions(estimator, partitions, cluster, sample_rows).__dict__
    return estimator


def fit_partitions(
    estimator: Ensemble, partitions: list[Any], cluster: Cluster, sample_rows: int | None = None
) -> Any:
    """A fitted copy of the estimator."""
    model = clone(estimator).set_params(random_state=estimator._seed())
    if isinstance(model, Bagged):
        model._refuse_what_needs_bags(None)
    found = survey(cluster, model, partitions)
    model._schema, model._origins = found.schema(), []
    model._note_outputs(len(found.classes or ()), found.classes)
    samples = Samples(cluster, model, partitions, found, sample_rows)
    probe, parts = samples.probe() if model._judges_fit() else None, list[Part]()
    for seeds in model._plan_seeds(probe):
        with tree_counter(len(seeds), model.verbose > 0) as bar:
            parts = [_join([*parts, *samples.grow(seeds, len(model._origins), bar)])]
        model._restore(parts[0].fitted)
        if probe is not None:
            model._origins = _as_if_from(probe, parts[0])
    if probe is not None:
        model._judge_fit(probe)
    model._origins, model.random_state = parts[0].fitted.origins, estimator.random_state
    for name in BY_ROW:
        model.__dict__.pop(name, None)
    return model


def _as_if_from(probe: TrainingSet, trees: Part) -> list[Origin]:
    """With these origins, a model takes the probe for its training set."""
    fingerprint = probe.fingerprint()
    pairs = zip(trees.fitted.origins, trees.bags_in_probe, strict=True)
    return [origin._replace(bagging=bag, fingerprint=fingerprint) for origin, bag in pairs]


def _join(parts: list[Part]) -> Part:
    every = [part.fitted for part in parts]
    origins = [origin for each in every for origin in each.origins]
    sketch = join_sketches([each.tables.get("sketch") for each in every])
    by_output = zip(*(each.distributions for each in every), strict=True)
    whole = every[0]._replace(
        schema=every[0].schema.as_fine_as(each.schema for each in every),
        forest=Forest.join((each.forest for each in every), len(origins)),
        origins=origins,
        tables={} if sketch is None else {"sketch": sketch},
        distributions=list(map(Distribution.join, by_output)),
    )
    return Part(whole, [bag for part in parts for bag in part.bags_in_probe])
