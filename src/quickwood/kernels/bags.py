"""Draw the rows that one tree learns from."""

import math

import numpy as np

from . import random
from .language.access import store
from .language.compiler import helper, kernel, rare_kernel
from .language.loops import strides
from .language.memory import Floats, Ints, Longs, Struct, view
from .language.vectors import maximum, minimum, reinterpret, splat, where
from .sort import ROW_MASK, sort_by_rank

LIGHTEST = 2.0**-300  # beside a heaviest weight of about 1, so that no product of two underflows


class Sampler(Struct):
    """How bags are drawn, with one thread's room for doing so.

    First units are drawn, which are rows or else groups of rows. A balanced bag then draws as many
    rows of each class from those units.
    """

    n_rows: int
    counts: Ints  # the result: how often each row was drawn

    n_units: int
    n_draws: int  # 0 takes every unit once
    replaces: bool
    unit_counts: Ints  # the same memory as `counts`, unless there are groups
    has_groups: bool
    groups: Ints

    is_weighted: bool
    weights: Floats
    hold_out: Floats  # each row's chance of being barred from a bag
    cumulative: Floats
    guide: Ints
    items: Longs
    spare_items: Longs

    n_classes: int  # 0 unless bags are balanced
    n_per_class: int
    by_class: Ints  # the rows, one class after another
    class_starts: Longs
    pool: Ints
    pool_counts: Ints


class Examples(Struct):
    """What each training row teaches."""

    # With one output of classes, rows are grouped by class, and carry their class in the high half.
    order: Longs
    weights: Floats  # on top of the times that a row is drawn
    is_weighted: bool
    # Weights and targets have been divided by these powers of two.
    weight_unit: float
    value_unit: float
    n_targets: int
    targets: Floats  # targets x rows, in `order`
    n_balanced: int  # outputs whose classes are to weigh the same in every bag
    labels: Ints  # those outputs x rows, in `order`
    n_labels: int


class Bag(Struct):
    """A tree's rows as planes of 64-bit values: rows as in `order`, weights, then each target.

    Every node owns one range of positions in all planes.
    """

    size: int
    heaviest: int  # the most times that a row was drawn, which is its weight if those are whole
    n_planes: int
    stride: int
    planes: Longs
    spare: Longs  # two more planes, for partitioning
    label_weights: Floats


@helper
def draw_by_weight(sampler: Sampler, seed: int) -> None:
    n_rows, cumulative, guide = sampler.n_rows, sampler.cumulative, sampler.guide
    barring, total, attempt = random.derive(seed, random.HOLD_OUT), 0.0, 0
    while total == 0:  # again, if every row was barred
        for row in range(n_rows):
            chance = sampler.hold_out[row]
            if chance == 0 or random.uniform(barring, attempt + row) >= chance:
                total += sampler.weights[row] / (1 - chance)
            cumulative[row] = total
        attempt += n_rows
    # The guide says where in `cumulative` each of n equal slices starts, so a draw takes O(1).
    row, step = 0, total / n_rows
    for i in range(n_rows):
        while cumulative[row] <= i * step:
            row += 1
        guide[i] = row
    largest = total * (1 - 2.0**-52)
    for draw in range(sampler.n_draws):
        place = random.uniform(seed, draw) * n_rows
        row, point = guide[np.int64(place)], minimum(place * step, largest)
        while cumulative[row] <= point:
            row += 1
        sampler.counts[row] += 1


@helper
def draw_distinct_by_weight(sampler: Sampler, seed: int) -> None:
    """Take the rows that arrive first, when each waits an exponential time over its weight."""
    for row in range(sampler.n_rows):
        wait = -math.log(1 - random.uniform(seed, row)) / sampler.weights[row]
        sampler.items[row] = reinterpret(wait, np.int64) & ~ROW_MASK & 2**63 - 1 | row
    in_order = sort_by_rank(sampler.items, sampler.n_rows, sampler.spare_items)
    for i in range(sampler.n_draws):
        sampler.counts[in_order[i] & ROW_MASK] = 1


@helper
def draw_evenly(counts: Ints, size: int, n_draws: int, replaces: bool, seed: int) -> None:
    if replaces:
        for draw in range(n_draws):
            counts[random.below(seed, draw, size)] += 1
    else:  # Floyd's algorithm
        for last in range(size - minimum(n_draws, size), size):
            choice = random.below(seed, last, last + 1)
            counts[where(counts[choice] > 0, last, choice)] = 1


@helper
def draw_each_class(sampler: Sampler, seed: int) -> None:
    counts, pool, pool_counts = sampler.counts, sampler.pool, sampler.pool_counts
    for label in range(sampler.n_classes):
        size = 0
        for i in range(sampler.class_starts[label], sampler.class_starts[label + 1]):
            pool[size], pool_counts[size] = sampler.by_class[i], 0
            size += counts[sampler.by_class[i]] > 0
        n_draws = sampler.n_per_class if size else 0
        draw_evenly(pool_counts, size, n_draws, sampler.replaces, random.derive(seed, label))
        for i in range(size):
            counts[pool[i]] = pool_counts[i]


@helper
def draw_counts(sampler: Sampler, tree_seed: int) -> None:
    seed, units = random.derive(tree_seed, random.BAG), sampler.unit_counts
    for unit in strides(0, sampler.n_units):
        store(units, unit, splat(np.int32(sampler.n_draws == 0)))
    if sampler.is_weighted and sampler.replaces:
        draw_by_weight(sampler, seed)
    elif sampler.is_weighted:
        draw_distinct_by_weight(sampler, seed)
    else:
        draw_evenly(units, sampler.n_units, sampler.n_draws, sampler.replaces, seed)
    for row in range(sampler.n_rows if sampler.has_groups else 0):
        sampler.counts[row] = units[sampler.groups[row]]
    draw_each_class(sampler, random.derive(tree_seed, random.CLASSES))


@helper
def balance_classes(bag: Bag, examples: Examples, sampler: Sampler, output: int) -> None:
    """Scale the bag's weights as if each class of one output had been drawn equally often."""
    labels, drawn = examples.labels[output * sampler.n_rows :], bag.label_weights
    weights, n_present, position = view(bag.planes[bag.stride :], np.float64), 0, 0
    total = n_drawn = 0.0
    for label in range(examples.n_labels):
        drawn[label] = 0
    for i in range(sampler.n_rows):
        count = sampler.counts[examples.order[i] & ROW_MASK]
        n_present += count > 0 and drawn[labels[i]] == 0
        drawn[labels[i]] += count
        n_drawn += count
    for i in range(sampler.n_rows):
        if sampler.counts[examples.order[i] & ROW_MASK]:
            weights[position] *= n_drawn / (n_present * drawn[labels[i]])
            total, position = total + weights[position], position + 1
    for i in range(bag.size):  # over many outputs, the products would underflow
        weights[i] = maximum(weights[i] * (n_drawn / total), LIGHTEST)


@helper
def fill_bag(bag: Bag, examples: Examples, sampler: Sampler, tree_seed: int) -> None:
    """A row drawn several times is listed once, with that much more weight."""
    draw_counts(sampler, tree_seed)
    n_rows, stride, size, heaviest = sampler.n_rows, bag.stride, 0, 0
    rows, values = bag.planes, view(bag.planes, np.float64)
    for i in range(n_rows):
        rows[size], row = examples.order[i], examples.order[i] & ROW_MASK
        count = sampler.counts[row]
        values[stride + size] = count * (examples.weights[row] if examples.is_weighted else 1.0)
        for target in range(examples.n_targets):
            values[(2 + target) * stride + size] = examples.targets[target * n_rows + i]
        size, heaviest = size + (count > 0), maximum(heaviest, count)
    bag.size, bag.heaviest = size, heaviest
    for output in range(examples.n_balanced):
        balance_classes(bag, examples, sampler, output)


@kernel
def replay_bag(sampler: Sampler, tree_seed: int, bit: int, in_bags: Longs) -> None:
    """Draw a tree's bag again into `sampler.counts`, and set a bit for each row of its units."""
    draw_counts(sampler, tree_seed)
    for row in range(sampler.n_rows):
        unit = sampler.groups[row] if sampler.has_groups else row
        in_bags[row] |= (sampler.unit_counts[unit] > 0) << bit


@rare_kernel
def refill_bag(bag: Bag, examples: Examples, sampler: Sampler, tree_seed: int) -> None:
    fill_bag(bag, examples, sampler, tree_seed)
