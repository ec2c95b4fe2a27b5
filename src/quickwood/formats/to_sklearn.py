"""Build a fitted scikit-learn tree or forest."""

import inspect
from typing import Any

import numpy as np

from ..forest.arrays import TreeArrays
from ..forest.isolation import expected_depth
from ..table.schema import Schema
from ..table.values import MISSING, NUMBER, TEXT
from .fitted import Fitted
from .float32 import check_float32_suffices
from .from_sklearn import BY_BITSET

MAX_LEVELS = 256


def build_sklearn(model: Fitted) -> Any:
    from sklearn.ensemble import _forest, _iforest
    from sklearn.tree import _classes

    _check_columns(model.schema)
    check_float32_suffices(
        model,
        "scikit-learn works in float32: subtract an offset from that column, or fit on float32.",
    )
    # The private modules keep scikit-learn's own classes even after `patch_sklearn`.
    kind = next(vars(m)[model.kind] for m in (_classes, _forest, _iforest) if model.kind in vars(m))
    target = kind(**_parameters_for(kind, model))
    _describe_data(target, model, model.classes)
    vars(target).update(model.attributes)
    if model.schema.names:
        target.feature_names_in_ = np.array(model.schema.names, dtype=object)
    if target.is_categorical_ is not None:
        target._preprocess_X(_table_of_levels(model.schema), reset=True)
    if isinstance(target, _classes.BaseDecisionTree):
        target.tree_, target.max_features_ = _build_tree(model, 0), model.origins[0].max_features
        return target

    target.estimator_ = (
        target._get_estimator() if model.kind == "IsolationForest" else target.estimator
    )
    target.estimators_ = [
        _build_member(type(target.estimator_), model, i) for i in range(len(model.forest))
    ]
    if model.kind == "IsolationForest":
        _finish_isolation(target, model.schema.n_features)
    if model.kind == "RandomTreesEmbedding":
        _finish_embedding(target)
    return target


def _check_columns(schema: Schema) -> None:
    from sklearn.tree._tree import NODE_DTYPE

    for index, column in schema.special.items():
        if column.kind not in {NUMBER, TEXT, MISSING}:
            reason = f"scikit-learn's trees do not take {column.kind}"
        elif column.levels is None:
            continue
        elif "left_cat_bitset" not in NODE_DTYPE.names:
            reason = "scikit-learn's trees take categories only from its version 1.10 on"
        elif column.is_hashed:
            reason = "its model file kept only hashes of its levels"
        elif len(column.levels) > MAX_LEVELS:
            reason = f"it has {len(column.levels)} levels, and scikit-learn takes {MAX_LEVELS}"
        else:
            continue
        raise ValueError(f"Column {schema.name_of(index)} cannot be converted: {reason}.")


def _parameters_for(kind: type, model: Fitted) -> dict[str, Any]:
    accepted = inspect.signature(kind).parameters
    parameters = {name: value for name, value in model.parameters.items() if name in accepted}
    categories = [i for i, column in model.schema.special.items() if column.levels is not None]
    if "categorical_features" in accepted:
        parameters["categorical_features"] = sorted(categories) or None
    elif categories:
        raise ValueError(f"scikit-learn's {model.kind} does not take categories.")
    if "n_estimators" in accepted:
        parameters["n_estimators"] = len(model.forest)
    if parameters.get("criterion") == "gain_ratio":
        parameters["criterion"] = "entropy"
    if parameters.get("max_features") == "auto":
        parameters["max_features"] = model.origins[0].max_features
    return parameters


def _describe_data(target: Any, model: Fitted, classes: list[Any] | None) -> None:
    schema = model.schema
    target.n_features_in_, target.n_outputs_ = schema.n_features, len(model.forest.output_sizes)
    if classes:
        target.classes_ = classes[0] if len(classes) == 1 else classes
        target.n_classes_ = (
            len(classes[0]) if len(classes) == 1 else np.array([len(c) for c in classes])
        )
    is_categorical = _count_levels(schema) >= 0
    target.is_categorical_ = is_categorical if is_categorical.any() else None
    target._preprocessor = None


def _count_levels(schema: Schema) -> Any:
    counts = np.full(schema.n_features, -1, np.intp)
    for index, column in schema.special.items():
        counts[index] = -1 if column.levels is None else len(column.levels) or 1
    return counts


def _table_of_levels(schema: Schema) -> Any:
    """Rows that hold every level, for scikit-learn to fit its encoder on."""
    cells = np.zeros((MAX_LEVELS, schema.n_features), dtype=object)
    for index, column in schema.special.items():
        cells[:, index] = np.resize(
            np.array(column.levels or ["" if column.kind == TEXT else 0], dtype=object), MAX_LEVELS
        )
    if schema.names is None:
        has_text = any(column.kind == TEXT for column in schema.special.values())
        return cells if has_text else cells.astype(float)
    import pandas as pd

    return pd.DataFrame(cells, columns=schema.names).infer_objects()


def _build_member(kind: type, model: Fitted, index: int) -> Any:
    accepted = inspect.signature(kind).parameters
    origin = model.origins[index]
    limits = [name for name in accepted if name.startswith(("min_", "max_d"))]
    member = kind(**{name: model.parameters[name] for name in limits if name in model.parameters})
    member.set_params(
        random_state=origin.seed, criterion=origin.criterion.replace("gain_ratio", "entropy")
    )
    _describe_data(
        member, model, model.classes and [np.arange(len(c), dtype=float) for c in model.classes]
    )
    member.tree_, member.max_features_ = _build_tree(model, index), origin.max_features
    return member


def _build_tree(model: Fitted, index: int) -> Any:
    from sklearn.tree._tree import NODE_DTYPE, Tree

    ours = model.tree(index)
    nodes = np.zeros(ours.node_count, NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = ours.children_left, ours.children_right
    for name in (
        "feature",
        "threshold",
        "impurity",
        "n_node_samples",
        "weighted_n_node_samples",
        "missing_go_to_left",
    ):
        nodes[name] = getattr(ours, name)
    shape = [ours.n_features, ours.n_classes.astype(np.intp), ours.n_outputs]
    if "left_cat_bitset" in NODE_DTYPE.names:
        nodes["split_kind"] = np.minimum(ours.split_kind, 0)
        _write_subsets(ours, nodes, model.schema)
        shape.append(_count_levels(model.schema))
    values = ours.value
    if model.voters is not model.forest:
        is_leaf = (ours.feature < 0)[:, None, None]
        values = np.where(is_leaf, model.tree(index, model.voters).value, values)
    tree = Tree(*shape)
    tree.__setstate__(
        {"max_depth": ours.max_depth, "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    return tree


def _write_subsets(ours: TreeArrays, nodes: Any, schema: Schema) -> None:
    for feature, column in schema.special.items():
        if column.levels is not None:
            at = np.flatnonzero(ours.feature == feature)
            in_their_order = sorted(range(len(column.levels)), key=column.levels.__getitem__)
            goes_left = np.zeros((len(at), MAX_LEVELS), bool)
            in_our_order = ours.levels_going_left(feature, at)
            goes_left[:, : len(column.levels)] = in_our_order[:, in_their_order]
            bits = np.packbits(goes_left, axis=1, bitorder="little")
            nodes["left_cat_bitset"][at] = bits.view("<u4")
            nodes["split_kind"][at], nodes["threshold"][at] = BY_BITSET, -np.inf


def _finish_isolation(target: Any, n_features: int) -> None:
    trees = [member.tree_ for member in target.estimators_]
    target._max_samples, target._max_features = target.max_samples_, n_features
    target.estimators_features_ = [np.arange(n_features)] * len(trees)
    target._average_path_length_per_tree = [expected_depth(tree.n_node_samples) for tree in trees]
    target._decision_path_lengths = [tree.compute_node_depths() for tree in trees]


def _finish_embedding(target: Any) -> None:
    from sklearn.preprocessing import OneHotEncoder

    leaves = [np.flatnonzero(member.tree_.feature < 0) for member in target.estimators_]
    encoder = OneHotEncoder(categories=leaves, sparse_output=target.sparse_output)
    target.one_hot_encoder_ = encoder.fit([[of_tree[0] for of_tree in leaves]])
    target._n_features_out = sum(map(len, leaves))
