"""Build a Treelite model, in float64."""

from typing import Any

import numpy as np

from ..forest.arrays import TreeArrays
from ..forest.isolation import depth_scale
from .fitted import Fitted


def build_treelite(model: Fitted) -> Any:
    from treelite import model_builder as tl

    forest, n_trees = model.voters, len(model.forest)
    n_outputs, n_classes = len(forest.output_sizes), max(forest.output_sizes)
    task = "kMultiClf" if model.classes else "kRegressor"
    postprocessor, base_score = tl.PostProcessorFunc("identity"), 0.0
    if model.classes:
        postprocessor = tl.PostProcessorFunc("identity_multiclass")
    if model.kind == "IsolationForest":
        base_score, usual = depth_scale(model.attributes["max_samples_"])
        task = "kIsolationForest"
        postprocessor = tl.PostProcessorFunc("exponential_standard_ratio", ratio_c=usual)
    if model.classes and n_classes == 1:
        raise ValueError("Treelite needs a classifier to have at least two classes.")
    builder = tl.ModelBuilder(
        threshold_type="float64",
        leaf_output_type="float64",
        metadata=tl.Metadata(
            forest.n_features,
            task,
            True,
            n_outputs,
            list(forest.output_sizes),
            (n_outputs, n_classes),
        ),
        tree_annotation=tl.TreeAnnotation(
            n_trees, [-(n_outputs > 1)] * n_trees, [-(n_classes > 1)] * n_trees
        ),
        postprocessor=postprocessor,
        base_scores=[base_score] * (n_outputs * n_classes),
    )
    for index in range(n_trees):
        _add_tree(builder, model.tree(index, forest))
    return builder.commit()


def _add_tree(builder: Any, tree: TreeArrays) -> None:
    columns = (
        tree.feature,
        tree.children_right,
        tree.threshold,
        tree.missing_go_to_left,
        tree.is_on_levels,
    )
    values = tree.value.reshape(tree.node_count, -1)
    builder.start_tree()
    nodes = zip(*(column.tolist() for column in columns), strict=True)
    for node, (feature, right, threshold, missing_left, on_levels) in enumerate(nodes):
        builder.start_node(node)
        children = {
            "default_left": bool(missing_left),
            "left_child_key": node + 1,
            "right_child_key": right,
        }
        if feature < 0:
            builder.leaf(values[node].tolist() if values.shape[1] > 1 else float(values[node, 0]))
        elif on_levels:
            goes_left = tree.levels_going_left(feature, np.array([node]))[0]
            lists_right = bool(goes_left.mean() > 0.5)  # whichever list is shorter
            listed = np.flatnonzero(goes_left ^ lists_right).tolist()
            builder.categorical_test(
                feature, category_list=listed, category_list_right_child=lists_right, **children
            )
        else:
            builder.numerical_test(feature, threshold, opname="<=", **children)
        builder.end_node()
    builder.end_tree()
