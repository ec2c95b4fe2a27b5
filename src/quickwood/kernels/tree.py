"""The records that a fitted tree consists of."""

import numpy as np

from .language.memory import Array, Int32, Struct
from .sort import ROW_BITS

# The low bits of a split's index; its feature is in the rest.
MISSING_GOES_RIGHT, ON_LEVELS, FLAG_BITS = 1, 2, 2


class TreeNode(Struct):
    """A split or a leaf, in 16 bytes. Nodes are in preorder: a left child follows its parent.

    |         | split                               | leaf                                       |
    |---------|-------------------------------------|--------------------------------------------|
    | value   | threshold: at most this goes left   | the answer, if it has one channel          |
    | index   | feature and flags                   | that channel, or else ~(its first `Share`) |
    | link    | how far ahead the right child is    | -(distinct training rows)                  |

    A split on levels looks its level up in a table of places, and compares the place. Its value is
    then two integers: in the high half, where the table starts among the tree's places, and in the
    low half, the first place that goes right. A tree's own order of levels is one table that many
    splits share; a subset of levels is a table of zeros and ones.
    """

    value: float
    index: Int32
    link: Int32


class Share(Struct):
    """One part of a leaf's answer: a class and its share, or an output and its value."""

    value: float
    channel: Int32
    following: Int32  # how many more belong to the same leaf


class Impurity(Struct):
    """Kept for impure leaves alone: a split's impurity follows from its children's."""

    value: float
    node: int


def pack_level_splits(table_starts: Array, firsts_on_right: Array | int) -> Array:
    """The values of some splits on levels."""
    return (table_starts.astype(np.int64) << ROW_BITS | firsts_on_right).view(np.float64)


def unpack_level_splits(values: Array) -> tuple[Array, Array]:
    return np.divmod(values.view(np.int64), 2**ROW_BITS)
