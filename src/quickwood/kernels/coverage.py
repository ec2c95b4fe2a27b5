"""How the training weight flows down trees."""

from .language.compiler import rare_kernel
from .language.memory import Floats, Longs
from .language.vectors import maximum
from .tree import FLAG_BITS
from .walk import Trees, add_answer


@rare_kernel
def share_out_weight(
    trees: Trees, leaf_weights: Floats, n_leaves: int, shares: Floats, mean: Floats
) -> None:
    """Set each node's share of its parent's weight, and add each tree's mean answer to `mean`."""
    nodes, leaf = trees.nodes, n_leaves
    for tree in range(trees.count - 1, -1, -1):
        root, end, total = trees.node_starts[tree], trees.node_starts[tree + 1], 0.0
        for i in range(leaf - (end - root + 1) // 2, leaf):
            total += leaf_weights[i]
        for i in range(end - 1, root - 1, -1):
            right = i + nodes[i].link
            if right > i:
                shares[i] = shares[i + 1] + shares[right]
                shares[i + 1] /= shares[i]
                shares[right] /= shares[i]
            else:
                leaf -= 1
                shares[i] = leaf_weights[leaf]
                add_answer(
                    nodes[i], trees.shares[trees.share_starts[tree] :], mean, shares[i] / total
                )


@rare_kernel
def measure_paths(trees: Trees, uses: Longs, path: Longs) -> tuple[int, int]:
    """The most splits on any path, and the most distinct features. `uses` is 0 for each feature."""
    depth = n_distinct = deepest = most_distinct = 0
    for i in range(trees.node_starts[trees.count]):
        if trees.nodes[i].link > 0:
            feature = trees.nodes[i].index >> FLAG_BITS
            n_distinct += uses[feature] == 0
            uses[feature] += 1
            path[depth], depth = feature, depth + 1
            deepest, most_distinct = maximum(deepest, depth), maximum(most_distinct, n_distinct)
            continue
        # Leave the splits whose right side this leaf ends, and turn right at the next.
        while depth and path[depth - 1] < 0:
            depth -= 1
            uses[~path[depth]] -= 1
            n_distinct -= uses[~path[depth]] == 0
        if depth:
            path[depth - 1] = ~path[depth - 1]
    return deepest, most_distinct
