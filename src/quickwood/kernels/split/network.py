"""Sort eight lists of integers at once, one to a lane, by comparisons that never branch."""

from ..language.access import load, store
from ..language.compiler import inline
from ..language.memory import Ints
from ..language.vectors import LANES, IntLanes, maximum, minimum

Four = tuple[IntLanes, IntLanes, IntLanes, IntLanes]


@inline
def in_order(a: IntLanes, b: IntLanes) -> tuple[IntLanes, IntLanes]:
    return minimum(a, b), maximum(a, b)


@inline
def load_four(items: Ints) -> Four:
    return load(items, 0), load(items, LANES), load(items, 2 * LANES), load(items, 3 * LANES)


@inline
def store_four(items: Ints, four: Four) -> None:
    store(items, 0, four[0])
    store(items, LANES, four[1])
    store(items, 2 * LANES, four[2])
    store(items, 3 * LANES, four[3])


@inline
def sort_four(four: Four) -> Four:
    (a, b), (c, d) = in_order(four[0], four[1]), in_order(four[2], four[3])
    (a, c), (b, d) = in_order(a, c), in_order(b, d)
    b, c = in_order(b, c)
    return a, b, c, d


@inline
def merge_fours(x: Four, y: Four) -> tuple[Four, Four]:
    """Batcher's odd-even merge."""
    (a, e), (b, f) = in_order(x[0], y[0]), in_order(x[1], y[1])
    (c, g), (d, h) = in_order(x[2], y[2]), in_order(x[3], y[3])
    (c, e), (d, f) = in_order(c, e), in_order(d, f)
    (b, c), (d, e), (f, g) = in_order(b, c), in_order(d, e), in_order(f, g)
    return (a, b, c, d), (e, f, g, h)


@inline
def sort_lanes(items: Ints, n_fours: int) -> None:
    """An insertion sort that carries four vectors at a time through those before them."""
    for four in range(n_fours):
        carried = sort_four(load_four(items[4 * LANES * four :]))
        for earlier in range(four):
            lower, carried = merge_fours(load_four(items[4 * LANES * earlier :]), carried)
            store_four(items[4 * LANES * earlier :], lower)
        store_four(items[4 * LANES * four :], carried)
