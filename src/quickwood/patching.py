"""Swap quickwood's classes into scikit-learn's modules, and back."""

import importlib
from typing import Any

from .estimators import forests, trees, unsupervised

REPLACEMENTS: dict[str, list[type]] = {
    "sklearn.ensemble": [
        forests.RandomForestClassifier,
        forests.RandomForestRegressor,
        forests.ExtraTreesClassifier,
        forests.ExtraTreesRegressor,
        unsupervised.IsolationForest,
        unsupervised.RandomTreesEmbedding,
    ],
    "sklearn.tree": [
        trees.DecisionTreeClassifier,
        trees.DecisionTreeRegressor,
        trees.ExtraTreeClassifier,
        trees.ExtraTreeRegressor,
    ],
}
_originals: dict[tuple[Any, str], type] = {}


def patch_sklearn() -> None:
    """Make later imports of scikit-learn's forests and trees give quickwood's.

    Examples
    --------
    >>> patch_sklearn()
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> RandomForestClassifier.__module__.split(".")[0]
    'quickwood'
    >>> unpatch_sklearn()
    """
    # All are imported first, so that scikit-learn's boosting keeps the trees that it was built on.
    modules = [importlib.import_module(name) for name in REPLACEMENTS]
    for module in modules:
        for ours in REPLACEMENTS[module.__name__]:
            _originals.setdefault((module, ours.__name__), getattr(module, ours.__name__))
            setattr(module, ours.__name__, ours)


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`.

    Examples
    --------
    >>> patch_sklearn()
    >>> unpatch_sklearn()
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> RandomForestClassifier.__module__.split(".")[0]
    'sklearn'
    """
    while _originals:
        (module, name), original = _originals.popitem()
        setattr(module, name, original)
