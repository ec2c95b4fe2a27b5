"""Questions about a tree's shape alone. Links are relative, so these serve whole forests too."""

from .language.compiler import kernel
from .language.memory import Bytes, Floats, Ints, Longs, Records
from .language.vectors import maximum
from .tree import TreeNode


@kernel
def find_parents(nodes: Records[TreeNode], count: int, parents: Ints, depths: Ints) -> None:
    """Set how far back each node's parent is, and its depth. Roots keep the 0 that they are given."""
    for i in range(count):
        link = nodes[i].link
        if link > 0:
            parents[i + link], parents[i + link + 1] = link, link + 1
            depths[i + link] = depths[i + link + 1] = depths[i] + 1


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
        left = i + nodes[i].link
        if left > i:
            worth[i] += maximum(worth[left], 0.0) + maximum(worth[left + 1], 0.0)


@kernel
def mark_reachable(nodes: Records[TreeNode], count: int, splits: Bytes, reachable: Bytes) -> None:
    """Mark the nodes that remain if only the given splits do."""
    reachable[0] = 1
    for i in range(count):
        left = i + nodes[i].link
        if left > i:
            reachable[left] = reachable[left + 1] = reachable[i] & splits[i]
