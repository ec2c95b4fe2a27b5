"""Read a fitted scikit-learn tree or forest."""

from typing import Any

import numpy as np

from ..forest.cutting import encode_answers, list_impurities
from ..forest.forest import Forest, narrowed
from ..forest.isolation import with_path_lengths
from ..forest.ragged import Ragged
from ..kernels.language.memory import Array
from ..kernels.tree import FLAG_BITS, ON_LEVELS, TreeNode, pack_level_splits
from ..learn.bags import Origin
from ..table.column import Column
from ..table.schema import Schema
from ..table.values import MISSING, read_value
from .fitted import ATTRIBUTES, Fitted
from .float32 import before_rounding

BY_BITSET, BY_HASH = 1, 2  # scikit-learn's kinds of split on levels


def read_sklearn(model: Any, kind: Any) -> Fitted:
    """`kind` is the class of scikit-learn's that the model is, or extends."""
    schema, trees = _read_schema(model), getattr(model, "estimators_", [model])
    everything = np.arange(schema.n_features)
    # An isolation tree numbers only the columns that it was given, if it was not given all.
    given = [
        c if len(c) < len(everything) else everything
        for c in getattr(model, "estimators_features_", [everything] * len(trees))
    ]
    forest = Forest.join(
        (_read_tree(t, c, schema) for t, c in zip(trees, given, strict=True)), len(trees)
    )
    origins = [
        Origin(0, tree.criterion, min(tree.max_features_, len(columns)), len(columns))
        for tree, columns in zip(trees, given, strict=True)
    ]
    classes = getattr(model, "classes_", None)
    return Fitted(
        kind.__name__,
        {name: getattr(model, name) for name in kind._get_param_names()},
        {name: getattr(model, name) for name in ATTRIBUTES if hasattr(model, name)},
        schema,
        [classes] if isinstance(classes, np.ndarray) else classes,
        with_path_lengths(forest) if kind.__name__ == "IsolationForest" else forest,
        origins,
    )


def _read_schema(model: Any) -> Schema:
    names, special = getattr(model, "feature_names_in_", None), {}
    if getattr(model, "is_categorical_", None) is not None:
        columns = np.flatnonzero(model.is_categorical_).tolist()
        for index, categories in zip(columns, model._categorical_encoder.categories_, strict=True):
            if any(level is None for level in categories):
                raise ValueError(
                    f"scikit-learn took None for a level of column {index}, "
                    "and quickwood takes it as missing."
                )
            found = [pair for pair in map(read_value, categories) if pair[0] != MISSING]
            special[index] = Column(
                found[0][0] if found else MISSING, tuple(key for _, key in found)
            )
    return Schema(model.n_features_in_, None if names is None else tuple(names), special)


def _preorder(left: Array, right: Array) -> Array:
    splits = np.flatnonzero(left >= 0)
    open_subtrees = np.cumsum(np.where(left >= 0, 1, -1))
    follows_left = open_subtrees[right[splits] - 1] == open_subtrees[splits] - 1
    if ((left[splits] == splits + 1) & follows_left).all():  # as all but best-first trees are
        return np.arange(len(left))
    order, waiting, children = [], [0], np.column_stack([right, left]).tolist()
    while waiting:
        order.append(node := waiting.pop())
        waiting += children[node] if children[node][0] >= 0 else []
    return np.array(order)


def _read_tree(estimator: Any, columns: Array, schema: Schema) -> Forest:
    tree, sizes = estimator.tree_, tuple(estimator.tree_.n_classes.tolist())
    if not isinstance(estimator.criterion, str):
        raise ValueError("A tree with a criterion object cannot be converted.")
    order = _preorder(tree.children_left, tree.children_right)
    old, renumbered = tree.__getstate__()["nodes"].take(order), np.argsort(order)
    answers = np.hstack([tree.value[order, output, :size] for output, size in enumerate(sizes)])
    splits, leaves = np.flatnonzero(old["left_child"] >= 0), np.flatnonzero(old["left_child"] < 0)
    nodes = np.zeros(len(old), TreeNode.dtype)
    nodes["link"][splits] = renumbered[old["right_child"][splits]] - splits
    missing_goes_right = old["missing_go_to_left"][splits] == 0
    nodes["index"][splits] = columns[old["feature"][splits]] << FLAG_BITS | missing_goes_right
    nodes["value"][splits] = before_rounding(old["threshold"][splits])
    nodes["link"][leaves] = -old["n_node_samples"][leaves]
    nodes["value"][leaves], nodes["index"][leaves], shares = encode_answers(answers[leaves])
    places = _read_subsets(old, splits, nodes, schema) if schema.special else np.empty(0, np.int32)
    has_medians = estimator.criterion == "absolute_error"
    impurities = list_impurities(old["impurity"], leaves[:0] if has_medians else leaves)
    medians = np.column_stack([old["impurity"], answers]).ravel() if has_medians else np.empty(0)
    weights = narrowed(old["weighted_n_node_samples"][leaves])
    parts = nodes, shares, places, weights, impurities, medians
    return Forest(schema.n_features, sizes, *(Ragged.of([part]) for part in parts))


def _read_subsets(old: Array, splits: Array, nodes: Array, schema: Schema) -> Array:
    """Give each split on levels a table of 0 for the levels that go left, and 1 for others."""
    tables, size = [np.empty(0, np.int32)], 0
    for feature in np.flatnonzero(schema.level_counts):
        at = splits[old["feature"][splits] == feature]
        codes = np.arange(schema.level_counts[feature], dtype=np.uint32)
        words = old["left_cat_bitset"][at]
        if (old["split_kind"][at] == BY_HASH).any():
            goes_left = _lowbias32(words[:, :1] ^ codes) & 1
        else:
            goes_left = words[:, codes // 32 % 8] >> codes % 32 & 1
        distinct, which = np.unique(np.packbits(goes_left, axis=1), axis=0, return_inverse=True)
        nodes["value"][at] = pack_level_splits(size + which.ravel() * len(codes), 1)
        nodes["index"][at] |= ON_LEVELS
        tables.append(
            1 - np.unpackbits(distinct, axis=1, count=len(codes)).astype(np.int32).ravel()
        )
        size += len(tables[-1])
    if size >= 2**31:
        raise ValueError("A tree has too many splits on too many levels to be converted.")
    return np.concatenate(tables)


def _lowbias32(x: Array) -> Array:
    """Chris Wellons's integer hash, by which scikit-learn's extra trees route levels."""
    for shift, multiplier in (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1):
        x = (x ^ x >> shift) * np.uint32(multiplier)
    return x
