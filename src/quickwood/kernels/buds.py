"""Nodes that wait to be split."""

from . import random
from .language.compiler import helper, inline
from .language.memory import Records, Struct
from .language.vectors import maximum, minimum


class Bud(Struct):
    node: int
    start: int  # its positions in the bag
    count: int
    depth: int
    seed: int
    lower: float  # the answers that monotonic constraints leave it
    upper: float
    # Its split, with the fields of the draw that won:
    gain: float
    feature: int
    missing: int
    low: int
    high: int
    threshold: float
    cut: int  # the highest rank that goes left
    middle: float  # between its children's answers
    n_left: int
    below: int  # where to look up the values on either side of the cut
    above: int


@inline
def describe_child(child: Bud, parent: Bud, node: int, is_right: bool, direction: int) -> None:
    child.node, child.depth = node, parent.depth + 1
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


@helper
def raise_newest(heap: Records[Bud], size: int) -> None:
    """Restore the heap 1..size, whose last bud is new. The slot after it serves as spare room."""
    heap[size + 1], i = heap[size], size
    while i > 1 and heap[i >> 1].gain < heap[size + 1].gain:
        heap[i] = heap[i >> 1]
        i >>= 1
    heap[i] = heap[size + 1]


@helper
def take_best(heap: Records[Bud], size: int) -> None:
    """Move the bud of the highest gain to slot 0, which leaves the heap 1..size - 1."""
    heap[0], i = heap[1], 1
    while 2 * i < size:
        child = 2 * i + (2 * i + 1 < size and heap[2 * i + 1].gain > heap[2 * i].gain)
        if heap[child].gain <= heap[size].gain:
            break
        heap[i], i = heap[child], child
    heap[i] = heap[size]
