"""The records that a fitted tree consists of."""

from .language.memory import Int32, Struct


class TreeNode(Struct):
    """A split or a leaf, in 16 bytes. A tree's root comes first, and siblings are adjacent.

    |         | split                               | leaf                                       |
    |---------|-------------------------------------|--------------------------------------------|
    | value   | threshold: at most this goes left   | the answer, if it has one channel          |
    | index   | 2 * feature, + 1 if NaN goes right  | that channel, or else ~(its first `Share`) |
    | link    | how far ahead the left child is     | -(distinct training rows)                  |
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
    node: Int32
