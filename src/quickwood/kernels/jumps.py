"""Send sparse rows down deep trees without visiting the splits that they pass with a zero.

Following zeros from any node leads down a chain to one leaf. A row stays on its chain until the
first split at which one of its own entries goes the other way, so only those splits are looked at.
"""

from .language.compiler import inline, kernel
from .language.memory import Floats, Int32, Ints, Longs, Records, Struct
from .language.vectors import minimum, where
from .tree import MISSING_GOES_RIGHT, TreeNode
from .walk import Trees

NOWHERE = 2**31 - 1


class Branch(Struct):
    threshold: float
    node: Int32
    chain: Int32


class Chains(Struct):
    trees: Trees
    ends: Ints  # the leaf at the end of each node's chain, which also names the chain
    feature_starts: Longs
    splits: Records[Branch]


@inline
def zero_goes_right(split: TreeNode) -> bool:
    return split.value < 0


@kernel
def find_chain_ends(nodes: Records[TreeNode], count: int, ends: Ints) -> None:
    for i in range(count - 1, -1, -1):
        link = nodes[i].link
        ends[i] = i if link < 0 else ends[i + (link if zero_goes_right(nodes[i]) else 1)]


@kernel
def jump_to_leaves(
    chains: Chains,
    n_rows: int,
    row_starts: Longs,
    columns: Longs,
    values: Floats,
    exits: Ints,
    touched: Ints,
    leaves: Longs,
) -> None:
    """Set rows x trees of leaves. `exits` holds NOWHERE for every node, before and after."""
    trees, ends = chains.trees, chains.ends
    for row in range(n_rows):
        n_touched = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            x, column = values[entry], columns[entry]
            for i in range(chains.feature_starts[column], chains.feature_starts[column + 1]):
                split = chains.splits[i]
                goes_right = (
                    x > split.threshold
                    if x == x
                    else trees.nodes[split.node].index & MISSING_GOES_RIGHT > 0
                )
                exit_at = where(goes_right != (split.threshold < 0), split.node, NOWHERE)
                exits[split.chain] = minimum(exits[split.chain], exit_at)
                touched[n_touched] = split.chain
                n_touched += 1
        for tree in range(trees.count):
            chain = ends[trees.node_starts[tree]]
            while exits[chain] != NOWHERE:
                node = trees.nodes[exits[chain]]
                chain = ends[exits[chain] + (1 if zero_goes_right(node) else node.link)]
            leaves[row * trees.count + tree] = chain
        for i in range(n_touched):
            exits[touched[i]] = NOWHERE
