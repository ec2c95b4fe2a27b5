"""The random order in which a node tries its features.

It is a keyed permutation of 0..2**n_bits - 1, with values past the last feature skipped. Unlike a
shuffle it has no state to restore, and it can be inverted: a node of sparse data sorts the few
columns that it has values in, and gets the order that trying all columns would have given.
"""

import numpy as np

from .. import random
from ..language.access import append
from ..language.compiler import helper, inline, kernel
from ..language.memory import Ints, Longs, Struct
from ..language.vectors import LANES, IntLanes, bit_length, convert, iota, maximum

ROUNDS = 6
KEY_STEP = 8  # bits of the seed between one round's key and the next
MULTIPLIER = 0x2C1B3C6D
INVERSE = pow(MULTIPLIER, -1, 2**31)


class Order(Struct):
    n_features: int  # that this tree may use
    features: Ints  # which they are
    slots: Ints  # each column's place among them, or -1

    seed: int
    n_places: int  # of the permutation that have been looked at
    n_queued: int
    n_tried: int
    n_available: int
    queue: Longs  # of slots


@inline
def count_bits(order: Order) -> int:
    return maximum(bit_length(order.n_features - 1), 4)  # fewer bits would mix poorly


@inline
def mix(order: Order, places: IntLanes, turn: int) -> IntLanes:
    n_bits = count_bits(order)
    places = (places + (order.seed >> KEY_STEP * turn)) * MULTIPLIER & (1 << n_bits) - 1
    return places ^ places >> (n_bits + 1 >> 1)


@inline
def places_of(order: Order, slots: IntLanes) -> IntLanes:
    """The inverse of all turns of `mix`."""
    n_bits = count_bits(order)
    for i in range(ROUNDS - 1, -1, -1):
        slots = slots ^ slots >> (n_bits + 1 >> 1)
        slots = slots * INVERSE - (order.seed >> KEY_STEP * i) & (1 << n_bits) - 1
    return slots


@helper
def choose_features(order: Order, n_columns: int, tree_seed: int) -> None:
    """Give a tree its own random columns."""
    features, seed = order.features, random.derive(tree_seed, random.COLUMNS)
    for column in range(n_columns):
        features[column], order.slots[column] = column, -1
    for slot in range(order.n_features):
        pick = slot + random.below(seed, slot, n_columns - slot)
        features[slot], features[pick] = features[pick], features[slot]
        order.slots[features[slot]] = slot


@inline
def start_order(order: Order, seed: int) -> None:
    order.seed, order.n_available = seed, order.n_features
    order.n_places = order.n_queued = order.n_tried = 0


@inline
def enqueue(order: Order, slots: IntLanes) -> None:
    is_feature = slots < order.n_features
    order.n_queued = append(order.queue, order.n_queued, convert(slots, np.int64), is_feature)


@inline
def extend_queue(order: Order) -> None:
    while order.n_tried == order.n_queued:
        first, second = iota() + order.n_places, iota() + (order.n_places + LANES)
        for turn in range(ROUNDS):  # two vectors take no longer than one
            first, second = mix(order, first, turn), mix(order, second, turn)
        enqueue(order, first)
        enqueue(order, second)
        order.n_places += 2 * LANES


@kernel
def replay_features(order: Order, n_columns: int, tree_seed: int) -> None:
    choose_features(order, n_columns, tree_seed)
