"""A tree's rules as text."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from ..table.column import Column
from ..table.schema import Schema
from ..table.values import NUMBER, show_key
from .arrays import NO_CHILD, TreeArrays


def write_rules(
    tree: TreeArrays,
    schema: Schema,
    names: Sequence[str],
    describe_leaf: Callable[[int], str],
    max_depth: float,
    spacing: int,
    decimals: int | None,
) -> str:
    depths, lines = tree.compute_node_depths(), []
    heights = np.ones(tree.node_count, int)
    for split in np.flatnonzero(tree.children_left != NO_CHILD)[::-1]:
        heights[split] += max(
            heights[tree.children_left[split]], heights[tree.children_right[split]]
        )
    waiting: list[tuple[int, str | None]] = [(0, None)]  # a node to describe, or a rule to print
    while waiting:
        node, text = waiting.pop()
        if text is None and heights[node] == 1:
            text = describe_leaf(node)
        elif text is None and depths[node] > max_depth + 1:
            text = f"truncated branch of depth {heights[node]}"
        if text is None:
            left, right = rules_of(
                tree, node, schema[tree.feature[node]], names[tree.feature[node]], decimals
            )
            waiting += [(tree.children_right[node], None), (node, right)]
            waiting += [(tree.children_left[node], None), (node, left)]
        else:
            lines.append(f"{('|' + ' ' * spacing) * (depths[node] - 1)}|{'-' * spacing} {text}\n")
    return "".join(lines)


def rules_of(
    tree: TreeArrays, node: int, column: Column, name: str, decimals: int | None
) -> tuple[str, str]:
    threshold = float(tree.threshold[node])
    if np.isinf(threshold):
        present, missing = f"{name} is not missing", f"{name} is missing"
        return (present, missing) if threshold > 0 else (missing, present)
    if column.levels is not None:
        goes_left = tree.levels_going_left(tree.feature[node], np.array([node]))[0]
        shown_levels = [show_key(column.kind, level) for level in column.levels]
        left, right = (
            f"{name} in {{{', '.join(compress(shown_levels, side))}}}"
            for side in (goes_left, ~goes_left)
        )
    else:
        is_rounded = decimals is not None and column.kind == NUMBER
        shown = f"{threshold:.{decimals}f}" if is_rounded else show_key(column.kind, threshold)
        left, right = f"{name} <= {shown}", f"{name} >  {shown}"
    # Missing values follow the heavier child unless they were seen to belong with the other.
    weights = tree.weighted_n_node_samples[[tree.children_left[node], tree.children_right[node]]]
    if tree.missing_go_to_left[node]:
        return left + " or missing" * bool(weights[0] <= weights[1]), right
    return left, right + " or missing" * bool(weights[1] < weights[0] * (1 - 1e-12))
