"""What each parameter means and accepts, said once for all estimators."""

import dataclasses
import inspect
import textwrap
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, dataclass_transform

import numpy as np
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

Class = TypeVar("Class", bound=type)
Seed = int | np.random.RandomState | None


class Parameter(NamedTuple):
    accepts: list[Any]  # in the form that scikit-learn checks
    kinds: str
    meaning: str


def at_least(lowest: int) -> Interval:
    return Interval(Integral, lowest, None, closed="left")


def one_of(*options: str, meaning: str) -> Parameter:
    return Parameter([StrOptions(set(options))], "{" + ", ".join(map(repr, options)) + "}", meaning)


def flag(meaning: str) -> Parameter:
    return Parameter(["boolean"], "bool", meaning)


SHARE = Interval(RealNotInt, 0.0, 1.0, closed="right")
NOT_NEGATIVE = Interval(Real, 0.0, None, closed="left")

TREE_COUNT = Interval(Integral, 1, 10**6, closed="both")
PARAMETERS = {
    "n_estimators": Parameter([TREE_COUNT], "int", "The number of trees."),
    "max_depth": Parameter(
        [at_least(1), None], "int or None", "The most splits from the root to a leaf."
    ),
    "min_samples_split": Parameter(
        [at_least(2), SHARE],
        "int or float",
        "The fewest rows that a node needs to be split. A float is a share of all rows.",
    ),
    "min_samples_leaf": Parameter(
        [at_least(1), Interval(RealNotInt, 0.0, 1.0, closed="neither")],
        "int or float",
        "The fewest rows in a leaf. A float is a share of all rows.",
    ),
    "min_weight_fraction_leaf": Parameter(
        [Interval(Real, 0.0, 0.5, closed="both")],
        "float",
        "The least share of a tree's weight in a leaf.",
    ),
    "max_features": Parameter(
        [at_least(1), SHARE, StrOptions({"sqrt", "log2", "auto"}), None],
        "{'sqrt', 'log2', 'auto'}, int, float or None",
        "How many features each node draws, not counting those that are constant in it. A float "
        "is a share of the columns and None is all of them. 'auto' is their square root for "
        "classes and a third of them for values.",
    ),
    "min_impurity_decrease": Parameter(
        [NOT_NEGATIVE],
        "float",
        "The least impurity that a split must remove, times its node's share of the tree's weight.",
    ),
    "max_leaf_nodes": Parameter(
        [at_least(2), None],
        "int or None",
        "The most leaves in a tree, which then always makes its best split first.",
    ),
    "ccp_alpha": Parameter(
        [NOT_NEGATIVE],
        "float",
        "Prunes the branches that remove no more impurity than this for each of their splits.",
    ),
    "monotonic_cst": Parameter(
        ["array-like", None],
        "array-like of int or None",
        "For each feature, 1 if the prediction must not fall as it rises, -1 if it must not rise, "
        "or 0. With two classes it holds for the probability of the second.",
    ),
    "splitter": one_of(
        "best", "random", meaning="Whether a feature's threshold is its best, or drawn at random."
    ),
    "max_features_per_tree": Parameter(
        [at_least(1), SHARE, StrOptions({"sqrt", "log2", "auto"}), None],
        "{'sqrt', 'log2', 'auto'}, int, float or None",
        "How many random columns each tree may use, in the forms that `max_features` takes. "
        "`max_features` then counts among those columns.",
    ),
    "replace": flag(
        "Whether a row can be drawn into a bag more than once. If not, a bag holds 63.2% of the "
        "rows unless `max_samples` is set, and weights count in the splits and not in the draws."
    ),
    "categorical_features": Parameter(
        ["array-like", StrOptions({"from_dtype"}), None],
        "'from_dtype', array-like of bool, int or str, or None",
        "Which columns are categories: a mask, their positions, their names, or none. 'from_dtype' "
        "takes those of text or of a categorical type.",
    ),
    "sparse_output": flag("Whether `transform` returns a sparse matrix."),
    "contamination": Parameter(
        [StrOptions({"auto"}), Interval(Real, 0, 0.5, closed="right")],
        "'auto' or float",
        "The share of the training rows to call outliers. 'auto' puts the line at a score of -0.5.",
    ),
    "bootstrap": flag("Whether each tree learns from its own random bag of rows, or from all."),
    "max_samples": Parameter(
        [None, Interval(RealNotInt, 0.0, None, closed="neither"), at_least(1)],
        "int, float or None",
        "How many rows are drawn into a bag. A float is a share of their total weight; or of the "
        "rows with `replace=False`, of the groups with `groups`, and of the rarest class with "
        "`balanced_bags`. None is all of that, or 63% with `replace=False`.",
    ),
    "oob_score": Parameter(
        ["boolean", callable],
        "bool or callable",
        "Whether to score each row on the trees that did not see it. A callable "
        "`metric(y_true, y_pred)` replaces accuracy or R².",
    ),
    "class_weight": Parameter(
        [StrOptions({"balanced", "balanced_subsample"}), dict, list, None],
        "{'balanced', 'balanced_subsample'}, dict, list of dicts or None",
        "The weight of each class, with one dict for each output. 'balanced' gives every class the "
        "same total, and 'balanced_subsample' does so within each bag.",
    ),
    "balanced_bags": flag(
        "Whether each bag draws as many rows of every class as the rarest class has, which serves "
        "rare classes and is quick. Weights then count in the splits and not in the draws."
    ),
    "default_quantiles": Parameter(
        [Interval(Real, 0, 1, closed="both"), "array-like", StrOptions({"mean"})],
        "float, list of floats or 'mean'",
        "What `predict` gives when it is not told.",
    ),
    "max_samples_leaf": Parameter(
        [at_least(1), None],
        "int or None",
        "The most distinct targets that a leaf keeps. A leaf with more keeps this many, evenly "
        "spread over its distribution. None keeps all, which is exact but slow for large leaves.",
    ),
    "voting": one_of(
        "soft",
        "hard",
        meaning="'soft' averages the trees' class shares. With 'hard' each tree casts one vote, "
        "and the probabilities are shares of the votes.",
    ),
    "warm_start": flag("Whether `fit` adds to the trees that are there, up to `n_estimators`."),
    "n_jobs": Parameter(
        [at_least(1), Interval(Integral, None, -1, closed="right"), None],
        "int or None",
        "The number of threads, which changes no result. None uses the cores that are available "
        "to this process, -1 all cores and -2 all but one.",
    ),
    "random_state": Parameter(
        ["random_state"], "int, RandomState or None", "An int makes the fit repeatable to the bit."
    ),
    "verbose": Parameter(["verbose"], "int", "Above 0, `fit` shows a progress bar."),
}


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(dataclasses.field,))
def with_parameters(cls: Class) -> Class:
    """Turn a class's annotated fields into its `__init__`, its checks and its list of parameters.

    A class's `_own_parameters` add to `PARAMETERS`, or replace them.
    """
    dataclasses.dataclass(cls, eq=False, repr=False, kw_only=True)
    known = dict(PARAMETERS)
    for base in reversed(cls.__mro__):
        known |= vars(base).get("_own_parameters", {})
    _, *arguments = inspect.signature(vars(cls)["__init__"]).parameters.values()
    defaults = {argument.name: argument.default for argument in arguments}
    cls._parameter_constraints = {name: known[name].accepts for name in defaults}  # type: ignore[attr-defined]
    listing = "".join(
        f"{name} : {known[name].kinds}, default={default!r}\n"
        f"{textwrap.indent(textwrap.fill(known[name].meaning, 76), '    ')}\n\n"
        for name, default in defaults.items()
    )
    summary, heading, rest = inspect.cleandoc(cls.__doc__ or "").partition("Attributes\n-")
    cls.__doc__ = f"{summary}Parameters\n----------\n{listing}{heading}{rest}"
    return cls
