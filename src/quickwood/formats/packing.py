"""A forest as the arrays of a model file, and back.

The file holds no links, only which nodes are splits, so it cannot express a cycle or a child out
of range. Everything else that a kernel would index by is checked here first.
"""

from dataclasses import replace

import numpy as np

from ..forest.forest import Forest, narrowed
from ..forest.ragged import Ragged
from ..kernels.language.memory import Array
from ..kernels.paths import link_preorder
from ..kernels.tree import (
    FLAG_BITS,
    ON_LEVELS,
    Impurity,
    Share,
    TreeNode,
    pack_level_splits,
    unpack_level_splits,
)
from ..table.schema import Schema
from .archive import require

INT32_LIMIT = 2**31


def _smallest(integers: Array) -> Array:
    return integers.astype(np.min_scalar_type(int(integers.max(initial=0))))


def _coded(name: str, floats: Array) -> dict[str, Array]:
    """Floats as a table of the distinct ones and a code for each: trees repeat them a lot."""
    patterns = floats.astype(np.float64).view(np.int64)
    rising = np.sort(patterns)
    table = rising[np.append(True, rising[1:] != rising[:-1])[: len(rising)]]
    is_small = len(table) < 2**16  # then looking them up beats sorting their places
    codes = np.searchsorted(table, patterns) if is_small else np.unique_inverse(patterns)[1]
    table = table.view(np.float64)
    with np.errstate(over="ignore"):
        single = table.astype(np.float32)
    return {f"{name}.table": single if (single == table).all() else table, name: _smallest(codes)}


def pack_forest(forest: Forest, has_medians: Array) -> dict[str, Array]:
    nodes = forest.nodes.values
    is_split = nodes["link"] > 0
    splits, leaves = nodes.compress(is_split), nodes.compress(~is_split)
    on_levels = splits["index"] & ON_LEVELS > 0
    tables, cuts = unpack_level_splits(splits["value"][on_levels])
    impurities = np.zeros(len(nodes))
    impurities[forest.list_impure_leaves()] = forest.impurities.values["value"]
    return {
        "tree_places": _smallest(np.diff(forest.places.starts)),
        "tree_has_medians": _smallest(has_medians),
        "is_split": np.packbits(is_split, bitorder="little"),
        "split_index": _smallest(splits["index"]),
        **_coded("threshold", splits["value"][~on_levels]),
        "level_table": _smallest(tables),
        "level_cut": _smallest(cuts),
        "places": _smallest(forest.places.values),
        "leaf_rows": _smallest(-leaves["link"]),
        **_coded("leaf_weight", forest.leaf_weights.values),
        **_coded("leaf_impurity", impurities[~is_split]),
        **pack_answers(forest),
        **_coded("medians", forest.medians.values),
    }


def pack_answers(forest: Forest) -> dict[str, Array]:
    nodes, shares = forest.nodes.values, forest.shares.values
    leaves = nodes.compress(nodes["link"] < 0)
    n_shares = np.zeros(len(leaves), np.int64)
    n_shares[leaves["index"] < 0] = forest.count_shares()
    return {
        "leaf_shares": _smallest(n_shares),
        "leaf_channel": _smallest(np.maximum(leaves["index"], 0)),
        **_coded("leaf_value", leaves["value"]),
        "share_channel": _smallest(shares["channel"]),
        **_coded("share_value", shares["value"]),
    }


class _Checked:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays

    def integers(self, name: str, count: int | None, limit: int = INT32_LIMIT) -> Array:
        found = self.arrays[name]
        require(found.dtype.kind == "u", f"{name} is not of integers")
        require(count in {None, len(found)}, f"{name} has {len(found):,} entries, not {count}")
        require(not len(found) or int(found.max()) < limit, f"{name} is out of range")
        return found.astype(np.uint32) if found.itemsize == 8 else found

    def coded(self, name: str, count: int, lowest: float, highest: float) -> tuple[Array, Array]:
        table = self.arrays[f"{name}.table"].astype(np.float64)
        require(((lowest <= table) & (table <= highest)).all(), f"{name} has an impossible value")
        return table, self.integers(name, count, len(table))

    def floats(
        self, name: str, count: int, lowest: float = -1e300, highest: float = 1e300
    ) -> Array:
        table, codes = self.coded(name, count, lowest, highest)
        return table.take(codes)


def _starts(sizes: Array) -> Array:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def _find_trees(file: _Checked, n_nodes: int, n_trees: int) -> tuple[Array, Array, int]:
    """Which nodes are splits, where the trees start, and how many subtrees can be open at once."""
    require(n_nodes >= n_trees > 0, "it has no trees")
    is_split = np.unpackbits(
        file.integers("is_split", -(-n_nodes // 8), 256).astype(np.uint8),
        count=n_nodes,
        bitorder="little",
    )
    # A tree in preorder ends where its leaves first outnumber its splits.
    surplus = np.cumsum(
        1 - 2 * is_split.view(np.int8), dtype=np.int32 if n_nodes < INT32_LIMIT else np.int64
    )
    finished = np.maximum.accumulate(surplus)
    starts = np.append(
        0, np.searchsorted(finished, np.arange(1, n_trees + 1, dtype=surplus.dtype)) + 1
    )
    require(starts[-1] == n_nodes, "its nodes do not make up its trees")
    require(np.diff(starts).max() < INT32_LIMIT, "a tree is too large")
    return is_split.view(bool), starts, n_trees - int(surplus.min())


def _fill_splits(
    file: _Checked, nodes: Array, at: Array, starts: Array, places: Ragged, schema: Schema
) -> None:
    index = file.integers("split_index", len(at), schema.n_features << FLAG_BITS)
    nodes["index"][at] = index
    is_on_levels = (index & ON_LEVELS).astype(bool)
    on_levels = at[is_on_levels]
    on_numbers = at[~is_on_levels] if len(on_levels) else at
    nodes["value"][on_numbers] = file.floats("threshold", len(on_numbers), -np.inf, np.inf)
    table = file.integers("level_table", len(on_levels)).astype(np.int64)
    n_levels = schema.level_counts.take(index[is_on_levels] >> FLAG_BITS)
    room = np.diff(places.starts).repeat(np.diff(np.searchsorted(on_levels, starts)))
    require(
        ((n_levels > 0) & (table + n_levels <= room)).all(), "a split lacks its table of levels"
    )
    cuts = file.integers("level_cut", len(table))
    nodes["value"][on_levels] = pack_level_splits(table, cuts)


def _fill_answers(
    file: _Checked, nodes: Array, at: Array, starts: Array, n_channels: int
) -> Ragged:
    """Return the shares."""
    nodes["index"][at] = file.integers("leaf_channel", len(at), n_channels)
    nodes["value"][at] = file.floats("leaf_value", len(at))
    counts = file.integers("leaf_shares", len(at), n_channels + 1)
    is_mixed = counts > 0
    mixed, counts = at[is_mixed], counts[is_mixed].astype(np.int64)
    firsts, trees = _starts(counts), np.searchsorted(mixed, starts)
    channels = file.integers("share_channel", int(firsts[-1]), n_channels)
    require(np.diff(firsts[trees]).max() < INT32_LIMIT, "a tree is too large")
    nodes["index"][mixed] = ~(firsts[:-1] - firsts[trees[:-1]].repeat(np.diff(trees)))
    shares = np.empty(len(channels), Share.dtype)
    shares["channel"], shares["value"] = channels, file.floats("share_value", len(shares))
    shares["following"] = firsts[1:].repeat(counts) - np.arange(1, len(shares) + 1)
    return Ragged(shares, firsts[trees])


def unpack_answers(arrays: dict[str, Array], forest: Forest, n_channels: int) -> Forest:
    """The same trees, with other answers in their leaves."""
    nodes, starts = forest.nodes.values.copy(), forest.nodes.starts
    leaves = np.flatnonzero(nodes["link"] < 0)
    shares = _fill_answers(_Checked(arrays), nodes, leaves, starts, n_channels)
    return replace(forest, output_sizes=(n_channels,), nodes=Ragged(nodes, starts), shares=shares)


def unpack_forest(
    arrays: dict[str, Array],
    n_nodes: int,
    n_trees: int,
    schema: Schema,
    output_sizes: tuple[int, ...],
) -> Forest:
    file, n_channels = _Checked(arrays), sum(output_sizes)
    place_starts = _starts(file.integers("tree_places", n_trees))
    places = Ragged(file.integers("places", int(place_starts[-1])).astype(np.int32), place_starts)
    is_split, starts, most_open = _find_trees(file, n_nodes, n_trees)
    nodes, leaves = np.empty(n_nodes, TreeNode.dtype), np.flatnonzero(~is_split)
    _fill_splits(file, nodes, np.flatnonzero(is_split), starts, places, schema)
    rows = file.integers("leaf_rows", len(leaves))
    require(rows.all(), "a leaf has no rows")
    nodes["link"][leaves] = -rows.astype(np.int32)
    shares = _fill_answers(file, nodes, leaves, starts, n_channels)

    table, codes = file.coded("leaf_weight", len(leaves), 5e-324, 1.8e308)
    weights = Ragged(narrowed(table).take(codes), np.searchsorted(leaves, starts))
    table, codes = file.coded("leaf_impurity", len(leaves), -1e-9, np.inf)
    is_impure = (table != 0).take(codes)
    impure, impurities = leaves[is_impure], np.empty(np.count_nonzero(is_impure), Impurity.dtype)
    impurity_starts = np.searchsorted(impure, starts)
    impurities["value"] = table.take(codes[is_impure])
    impurities["node"] = impure - starts[:-1].repeat(np.diff(impurity_starts))
    median_starts = _starts(
        np.diff(starts) * file.integers("tree_has_medians", n_trees, 2) * (n_channels + 1)
    )
    medians = Ragged(file.floats("medians", int(median_starts[-1]), -1e301, 1e301), median_starts)

    link_preorder(is_split.view(np.uint8), n_nodes, np.empty(most_open + 3, np.int64), nodes)
    return Forest(
        schema.n_features,
        output_sizes,
        Ragged(nodes, starts),
        shares,
        places,
        weights,
        Ragged(impurities, impurity_starts),
        medians,
    )
