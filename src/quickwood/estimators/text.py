"""Print a tree's rules."""

import math
from collections.abc import Sequence

from sklearn.base import is_classifier

from ..forest.rules import write_rules
from .trees import SingleTree


def export_text(
    decision_tree: SingleTree,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int | None = None,
    show_weights: bool = False,
) -> str:
    """The rules of a tree, or of one of a forest's `estimators_`.

    Parameters
    ----------
    feature_names, class_names : sequence of str, default=None
        In place of the names that the model was fitted with.

    max_depth : int or None, default=10
        Deeper branches are summed up in a line.

    spacing : int, default=3
        The indentation of each level.

    decimals : int or None, default=None
        Rounds the numbers. By default thresholds have every digit, so the rules hold exactly.

    show_weights : bool, default=False
        Whether to show the weight of each class in a leaf.

    Examples
    --------
    >>> from quickwood import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[150], [190]], ["short", "tall"])
    >>> print(export_text(tree, feature_names=["height"]), end="")
    |--- height <= 170.0
    |   |--- class: short
    |--- height >  170.0
    |   |--- class: tall
    """
    if not isinstance(decision_tree, SingleTree):
        raise TypeError("export_text takes one quickwood tree, such as forest.estimators_[0].")
    tree = decision_tree.tree_
    own_names = decision_tree._schema.names
    names = own_names if feature_names is None else feature_names
    if names is None:
        names = [f"feature_{i}" for i in range(tree.n_features)]
    if len(names) != tree.n_features:
        raise ValueError(f"feature_names must contain {tree.n_features} elements, got {len(names)}")
    classes = decision_tree._classes_meant()
    if class_names is not None and classes is not None and len(class_names) != len(classes):
        raise ValueError(
            f"class_names must contain {len(classes)} elements, got {len(class_names)}"
        )
    classes = classes if class_names is None else class_names

    def listed(numbers: Sequence[float]) -> str:
        form = ".6g" if decimals is None else f".{decimals}f"
        return "[" + ", ".join(format(number, form) for number in numbers) + "]"

    def describe_leaf(node: int) -> str:
        value = tree.value[node]
        if not is_classifier(decision_tree):
            return f"value: {listed(value[:, 0])}"
        by_output = classes if tree.n_outputs > 1 else [classes]
        labels = ", ".join(str(c[row.argmax()]) for c, row in zip(by_output, value, strict=True))
        if not show_weights:
            return f"class: {labels}"
        weights = " ".join(map(listed, value * tree.weighted_n_node_samples[node]))
        return f"weights: {weights} class: {labels}"

    depth = math.inf if max_depth is None else max_depth
    return write_rules(
        tree, decision_tree._schema, list(names), describe_leaf, depth, spacing, decimals
    )
