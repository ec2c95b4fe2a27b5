"""Sort items that pack a rank into their high half and a row into their low half."""

import numpy as np

from .language.compiler import helper
from .language.memory import Longs
from .language.vectors import (
    LANES,
    bit_count,
    bit_length,
    bits,
    first_lanes,
    load,
    maximum,
    minimum,
    splat,
    store,
    strides,
)

ROW_BITS = 32
ROW_MASK = 2**ROW_BITS - 1
FEW_ITEMS = 48
MAX_DIGIT_BITS = 11
# A sort of n items needs this much spare room beyond n.
SORT_MARGIN = 2**MAX_DIGIT_BITS + 2 * LANES


@helper
def sort_by_rank(items: Longs, count: int, spare: Longs) -> Longs:
    """Return whichever of the two buffers ends up sorted. Items must be distinct and not negative."""
    if count <= FEW_ITEMS:
        for i in range(count):
            item, place = items[i], 0
            for j in strides(0, count):
                place += bit_count(bits((load(items, j) < item) & first_lanes(count - j)))
            spare[place] = item
        return spare

    low = high = items[0] >> ROW_BITS
    for i in range(count):
        low, high = minimum(low, items[i] >> ROW_BITS), maximum(high, items[i] >> ROW_BITS)
    rank_bits = bit_length(high - low)
    digit_bits = minimum(bit_length(count), MAX_DIGIT_BITS)
    places, last_digit = spare[count:], (1 << digit_bits) - 1
    shift = 0
    while shift < rank_bits:
        for digit in strides(0, last_digit):
            store(places, digit, splat(np.int64(0)))
        for i in range(count):
            places[((items[i] >> ROW_BITS) - low) >> shift & last_digit] += 1
        total = 0
        for digit in range(last_digit + 1):
            places[digit], total = total, total + places[digit]
        for i in range(count):
            digit = ((items[i] >> ROW_BITS) - low) >> shift & last_digit
            spare[places[digit]] = items[i]
            places[digit] += 1
        items, spare = spare, items
        shift += digit_bits
    return items
