"""Passes up and down a tree's nodes. Links are relative, so these serve whole forests too."""

from .language.compiler import kernel
from .language.memory import Bytes, Floats, Ints, Longs, Records
from .language.vectors import maximum, where
from .tree import TreeNode


@kernel
def find_parents(nodes: Records[TreeNode], count: int, parents: Ints, depths: Ints) -> None:
    """Set how far back each node's parent is, and its depth. Roots keep their zeros."""
    for i in range(count):
        link = nodes[i].link
        if link > 0:
            parents[i + 1], parents[i + link] = 1, link
            depths[i + 1] = depths[i + link] = depths[i] + 1


@kernel
def trace_paths(leaves: Longs, count: int, parents: Ints, depths: Ints, paths: Longs) -> None:
    """List the nodes from the root down to each leaf, one path after another."""
    start = 0
    for i in range(count):
        node, length = leaves[i], depths[leaves[i]] + 1
        for step in range(length - 1, -1, -1):
            paths[start + step] = node
            node -= parents[node]
        start += length


@kernel
def add_up_worth(nodes: Records[TreeNode], count: int, worth: Floats) -> None:
    """Given what each split is worth by itself, add the splits below it that are worth keeping."""
    for i in range(count - 1, -1, -1):
        right = i + nodes[i].link
        if right > i:
            worth[i] += maximum(worth[i + 1], 0.0) + maximum(worth[right], 0.0)


@kernel
def mark_reachable(nodes: Records[TreeNode], count: int, splits: Bytes, reachable: Bytes) -> None:
    """Mark the nodes that remain if only the given splits do."""
    reachable[0] = 1
    for i in range(count):
        right = i + nodes[i].link
        if right > i:
            reachable[i + 1] = reachable[right] = reachable[i] & splits[i]


@kernel
def link_preorder(is_split: Bytes, count: int, stack: Longs, nodes: Records[TreeNode]) -> None:
    """Link each split to its right child, given whole trees in preorder. A leaf's link stays."""
    size = 1
    for i in range(count - 1, -1, -1):
        # The stack holds the subtrees that have no parent yet: a split takes the top two.
        nodes[i].link = where(is_split[i] > 0, stack[size - 1] - i, nodes[i].link)
        size += 1 - 2 * is_split[i]
        stack[size] = i
