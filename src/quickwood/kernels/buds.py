"""Nodes that wait to be split or written."""

from . import random
from .language.compiler import helper, inline
from .language.memory import Longs, Records, Struct
from .language.vectors import maximum, minimum


class Bud(Struct):
    start: int  # its positions in the bag
    count: int
    depth: int
    seed: int
    lower: float  # the answers that monotonic constraints leave it
    upper: float
    right_of: int  # the node whose right child it is, or -1
    # Its split, with the fields of the draw that won:
    weight: float
    gain: float
    slack: float  # how far rounding may have moved the gain
    feature: int
    missing: int
    low: int
    high: int
    threshold: float
    cut: int  # the highest rank that goes left
    middle: float  # between its children's answers
    n_left: int
    is_right_heavier: bool
    below: int  # the rank and row that are nearest to the cut on each side
    above: int
    left: int  # in a best-first plan: its first child's place, or 0 for a leaf


@inline
def describe_child(child: Bud, parent: Bud, is_right: bool, direction: int) -> None:
    """The child may be the parent's own record."""
    child.depth = parent.depth + 1
    child.start = parent.start + parent.n_left if is_right else parent.start
    child.count = parent.count - parent.n_left if is_right else parent.n_left
    child.seed = random.derive(parent.seed, random.RIGHT_CHILD if is_right else random.LEFT_CHILD)
    child.lower, child.upper = parent.lower, parent.upper
    if direction:
        middle = minimum(maximum(parent.middle, parent.lower), parent.upper)
        if (direction > 0) == is_right:
            child.lower = middle
        else:
            child.upper = middle


@inline
def is_ahead(buds: Records[Bud], a: int, b: int) -> bool:
    """The higher gain, or of two that are tied, the older bud."""
    lead = buds[a].gain - buds[b].gain
    return lead > 0 if abs(lead) > maximum(buds[a].slack, buds[b].slack) else a < b


@helper
def push(heap: Longs, size: int, buds: Records[Bud], new: int) -> None:
    """Add to the heap 1..size of buds' numbers, which has the highest gain on top."""
    i = size + 1
    while i > 1 and is_ahead(buds, new, heap[i >> 1]):
        heap[i] = heap[i >> 1]
        i >>= 1
    heap[i] = new


@helper
def pop(heap: Longs, size: int, buds: Records[Bud]) -> int:
    best, last, i = heap[1], heap[size], 1
    while 2 * i < size:
        child = 2 * i + (2 * i + 1 < size and is_ahead(buds, heap[2 * i + 1], heap[2 * i]))
        if is_ahead(buds, last, heap[child]):
            break
        heap[i], i = heap[child], child
    heap[i] = last
    return best
