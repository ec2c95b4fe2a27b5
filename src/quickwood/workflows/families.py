"""Sort settings into families, each of which one forest can answer for."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from ..analysis.cuts import Cut, answers_by_count, answers_by_cut
from ..analysis.out_of_bag import Unseen
from ..estimators.bagged import Bagged
from ..estimators.quantiles import RandomForestQuantileRegressor
from ..kernels.language.memory import Array

Parameters = dict[str, Any]
LIMITS = "max_depth", "min_samples_split", "min_impurity_decrease"


class Rows(NamedTuple):
    """As the user gave them."""

    X: Any
    y: Any
    sample_weight: Any = None
    groups: Any = None

    @staticmethod
    def of(X: Any, *others: Any) -> "Rows":
        return Rows(X.tocsr() if issparse(X) else X, *others)

    def take(self, rows: Array) -> "Rows":
        return Rows(*(None if part is None else _safe_indexing(part, rows) for part in self))


def prepare(estimator: Any) -> Any:
    """A copy with a fixed seed, so that all settings draw the same bags and compare fairly."""
    if not isinstance(estimator, Bagged):
        raise TypeError(
            "This takes a quickwood forest with a target, such as RandomForestClassifier; not "
            f"{type(estimator).__module__}.{type(estimator).__name__}."
        )
    estimator._validate_params()
    twin = clone(estimator)
    return twin.set_params(random_state=twin._seed())


def with_settings(model: Any, parameters: Parameters) -> Any:
    twin = copy.copy(model)
    if unknown := parameters.keys() - twin._parameter_constraints.keys():
        twin.set_params(**dict.fromkeys(unknown))  # which raises the usual error
    vars(twin).update(parameters)
    return twin


@dataclass
class Family:
    """Settings that differ only in ways that cutting one forest can stand in for."""

    estimator: Any
    members: list[Parameters]
    numbers: list[int]  # their places among all the candidates

    def loosest(self, others: Sequence[Parameters] = ()) -> Any:
        """An unfitted forest from which all members, and these others, can be cut."""
        model, members = with_settings(self.estimator, self.members[0]), [*self.members, *others]
        for name in _cut_parameters(model):
            values = [member.get(name, getattr(self.estimator, name)) for member in members]
            setattr(model, name, _loosest(name, values))
        return model

    def answers(self, grown: Any, unseen: Unseen) -> Iterator[tuple[int, Array]]:
        """Each member's number, and the answers of its cut of the forest."""
        if not _cut_parameters(grown):
            yield from zip(self.numbers, repeat(grown._answers_for(unseen)))
            return

        def shape_of(model: Any) -> tuple[Cut, int]:
            limits = model._fitted_settings()
            cut = Cut(limits.max_depth, limits.min_rows_to_split, limits.min_impurity_decrease)
            return cut, int(model.n_estimators)

        wanted = defaultdict(list)
        for number, member in zip(self.numbers, self.members, strict=True):
            own = {name: getattr(self.estimator, name) for name in _cut_parameters(grown)}
            wanted[shape_of(with_settings(grown, own | member))].append(number)
        (whole, _), counts = shape_of(grown), sorted({count for _, count in wanted})
        cuts = list(dict.fromkeys(cut for cut, _ in wanted))
        if cuts == [whole]:
            found = zip(cuts * len(counts), counts, answers_by_count(unseen, counts), strict=True)
        else:
            is_hard = getattr(grown, "voting", "") == "hard"
            soft = replace(unseen, forest=grown._forest)
            found = answers_by_cut(soft, grown.criterion, cuts, counts, is_hard)  # type: ignore[assignment]
        for cut, count, answers in found:
            for number in wanted[cut, count]:
                yield number, answers


def sort_into_families(estimator: Any, candidates: Sequence[Parameters]) -> list[Family]:
    families: dict[Any, Family] = {}
    for number, candidate in enumerate(candidates):
        model = with_settings(estimator, candidate)
        model._validate_params()
        key = identify(model, _cut_parameters(model))
        family = families.setdefault(key, Family(estimator, [], []))
        family.members.append(candidate)
        family.numbers.append(number)
    return list(families.values())


def identify(model: Any, ignoring: Sequence[str] = ()) -> tuple[Any, ...]:
    """1 and 1.0 are different settings, and a list or a dict can only be told by what it is."""
    values = (vars(model)[name] for name in model._parameter_constraints if name not in ignoring)
    return tuple((type(value), value) if np.isscalar(value) else id(value) for value in values)


def can_be_cut(model: Any) -> bool:
    return "max_depth" in _cut_parameters(model)


def _cut_parameters(model: Any) -> tuple[str, ...]:
    # How many trees "auto" takes depends on their size, and only leaves keep their quantiles.
    if isinstance(model.n_estimators, str) or isinstance(model, RandomForestQuantileRegressor):
        return ()
    # With these, what happens deep in a tree bears on its top, or on what its nodes answer.
    is_entangled = model.ccp_alpha or model.max_leaf_nodes or model.monotonic_cst is not None
    return ("n_estimators",) if is_entangled else ("n_estimators", *LIMITS)


def _loosest(name: str, values: list[Any]) -> Any:
    if name in {"n_estimators", "max_depth"}:
        return None if None in values else max(values)
    mixes_counts_and_shares = len({isinstance(value, Integral) for value in values}) > 1
    return 2 if name == "min_samples_split" and mixes_counts_and_shares else min(values)
