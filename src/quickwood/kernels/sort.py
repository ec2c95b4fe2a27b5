"""Sort items that pack a rank into their high half and a row into their low half."""

import numpy as np

from .language.access import load, store
from .language.compiler import helper
from .language.loops import first_lanes, strides
from .language.memory import Longs, view
from .language.vectors import (
    LANES,
    bit_count,
    bit_length,
    bits,
    cumsum,
    lane_max,
    lane_min,
    maximum,
    minimum,
    splat,
    splat_last,
)

ROW_BITS = 32
ROW_MASK = 2**ROW_BITS - 1
FEW_ITEMS = 48
MAX_DIGIT_BITS = 12
# A sort of n items needs this much spare room beyond n.
SORT_MARGIN = 2**MAX_DIGIT_BITS + 2 * LANES


@helper
def sort_by_rank(items: Longs, count: int, spare: Longs) -> Longs:
    """Return whichever buffer ends up sorted. Items must be distinct, and not negative."""
    if count == 1:
        return items
    if count <= FEW_ITEMS:
        for i in range(count):
            item, place = items[i], 0
            for j in strides(0, count):
                place += bit_count(bits((load(items, j) < item) & first_lanes(count - j)))
            spare[place] = item
        return spare

    low = high = load(items, count - LANES)
    for i in strides(0, count - LANES):
        low, high = minimum(low, load(items, i)), maximum(high, load(items, i))
    origin = lane_min(low) & ~ROW_MASK
    rank_bits = bit_length(lane_max(high) - origin >> ROW_BITS)
    # As few passes as digits of a size that suits the count allow, with the bits shared evenly.
    n_passes = (rank_bits - 1) // minimum(bit_length(count) + 1, MAX_DIGIT_BITS) + 1
    digit_bits = (rank_bits - 1) // maximum(n_passes, 1) + 1
    places, n_digits = view(spare[count:], np.int32), 1 << digit_bits
    for turn in range(n_passes):
        shift, total = ROW_BITS + turn * digit_bits, splat(np.int32(0))
        for digit in strides(0, n_digits):
            store(places, digit, total)
        for i in range(count):
            places[items[i] - origin >> shift & n_digits - 1] += 1
        for digit in strides(0, n_digits):
            total = splat_last(total) + cumsum(load(places, digit))
            store(places, digit, total - load(places, digit))
        for i in range(count):
            item = items[i]
            digit = item - origin >> shift & n_digits - 1
            place = places[digit]
            spare[place], places[digit] = item, place + 1
        items, spare = spare, items
    return items
