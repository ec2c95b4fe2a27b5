"""Random numbers as pure functions of a seed and a counter.

A tree's seed comes from the forest's seed and the tree's number, and a node's from its parent's.
Nothing is shared, so neither threads nor the order of growth can change a forest.
"""

import numpy as np

from .language.compiler import helper, inline, kernel
from .language.memory import Longs
from .language.vectors import reinterpret

# SplitMix64's constants (Steele, Lea and Flood, 2014).
STEP = np.uint64(0x9E3779B97F4A7C15)
FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
SECOND_MIX = np.uint64(0x94D049BB133111EB)

# What a seed is asked for: these counters lie below those that count draws.
ROOT, LEFT_CHILD, RIGHT_CHILD, BAG, HOLD_OUT, COLUMNS, LEVELS, DIRECTION, CLASSES = range(
    -2, -11, -1
)


@inline
def derive(seed: int, counter: int) -> int:
    """64 random bits, which can serve as a seed in turn."""
    z = np.uint64(seed) + np.uint64(counter + 1) * STEP
    z = (z ^ (z >> np.uint64(30))) * FIRST_MIX
    z = (z ^ (z >> np.uint64(27))) * SECOND_MIX
    return reinterpret(z ^ (z >> np.uint64(31)), np.int64)


@inline
def uniform(seed: int, counter: int) -> float:
    """A float in [0, 1)."""
    return (derive(seed, counter) & (2**53 - 1)) * 2.0**-53


@inline
def below(seed: int, counter: int, bound: int) -> int:
    """An integer in [0, bound)."""
    return int(uniform(seed, counter) * bound)


@helper
def normal(seed: int, counter: int) -> float:
    """Near enough to a standard normal: the sum of four uniforms, which needs no library."""
    raw, total = derive(seed, counter), 0
    for shift in range(0, 64, 16):
        total += raw >> shift & 0xFFFF
    return (total / 0xFFFF - 2) * 3**0.5


@kernel
def derive_seeds(seed: int, count: int, seeds: Longs) -> None:
    """The seeds of a forest's trees, small enough to serve as a `random_state`."""
    for i in range(count):
        seeds[i] = derive(seed, i) & (2**32 - 1)
