"""Build an ONNX model: users' values to codes, levels to places, the trees, and the outputs."""

from itertools import count
from typing import Any

import numpy as np

from ..forest.forest import Forest
from ..forest.isolation import depth_scale
from ..kernels.language.memory import Array
from ..kernels.tree import FLAG_BITS, MISSING_GOES_RIGHT, ON_LEVELS, unpack_level_splits
from ..table.column import MIXED, WORDS, Column
from ..table.schema import Schema
from .fitted import Fitted
from .float32 import LARGEST, check_float32_suffices, rounded_down

ML, OPSET, ML_OPSET, IR_VERSION = "ai.onnx.ml", 17, 3, 8
MAX_NODES = 30_000_000  # Protocol Buffers hold at most 2 GB


class Graph:
    """Collects ONNX's nodes, naming their outputs in turn."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        from onnx import helper, numpy_helper

        self.helper, self.tensor, self.dtype = helper, numpy_helper.from_array, dtype
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.names = (f"quickwood.{number}" for number in count())

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(
            self.helper.make_node(operator, names, [output := next(self.names)], **attributes)
        )
        return output

    def cast(self, name: str, dtype: Any) -> str:
        return self.add("Cast", name, to=self.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def take(self, name: str, dtype: Any, *shape: int) -> str:
        self.inputs.append(self._declare(name, dtype, shape))
        return name

    def give(self, name: str, source: str, dtype: Any, *shape: int) -> None:
        while any(declared.name == name for declared in self.inputs):
            name += "_"
        self.nodes.append(self.helper.make_node("Identity", [source], [name]))
        self.outputs.append(self._declare(name, dtype, shape))

    def _declare(self, name: str, dtype: Any, shape: tuple[int, ...]) -> Any:
        kind = self.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.helper.make_tensor_value_info(name, kind, ["rows", *shape])

    def _constant(self, array: Array) -> str:
        self.constants.append(self.tensor(array, name := next(self.names)))
        return name


def build_onnx(model: Fitted, dtype: np.dtype[Any]) -> Any:
    forest = model.voters
    if dtype == np.float32:
        check_float32_suffices(model, "Pass dtype=numpy.float64.")
    if len(forest.nodes.values) + len(forest.shares.values) > MAX_NODES:
        raise ValueError(
            f"ONNX cannot hold more than about {MAX_NODES:,} nodes. Use fewer or smaller trees."
        )
    graph = Graph(dtype)
    codes = _add_inputs(graph, model.schema)
    answers = _add_trees(graph, forest, model.schema, codes)
    _add_outputs(graph, model, answers)
    make = graph.helper
    whole = make.make_graph(graph.nodes, model.kind, graph.inputs, graph.outputs, graph.constants)
    opsets = [make.make_opsetid("", OPSET), make.make_opsetid(ML, ML_OPSET)]
    return make.make_model(
        whole, opset_imports=opsets, ir_version=IR_VERSION, producer_name="quickwood"
    )


def _add_inputs(graph: Graph, schema: Schema) -> str:
    """One matrix if all columns are numbers, and otherwise an input for each. Return the codes."""
    has_text = any(column.kind in {*WORDS, MIXED} for column in schema.special.values())
    matrix = "" if has_text else graph.take("X", graph.dtype, schema.n_features)
    if all(column.levels is None for column in schema.special.values()):
        return matrix
    columns = []
    for index, name in enumerate(schema.labels):
        column = schema[index]
        if column.is_hashed or column.kind == MIXED:
            reason = (
                "its model file kept only hashes of its levels"
                if column.is_hashed
                else "it mixes kinds of value"
            )
            raise ValueError(f"Column {schema.name_of(index)} cannot be converted: {reason}.")
        if has_text:
            given = graph.take(name, object if column.kind in WORDS else graph.dtype, 1)
        else:
            given = graph.add("Gather", matrix, np.array([index]), axis=1)
        columns.append(given if column.levels is None else _add_codes(graph, given, column, name))
    return graph.add("Concat", *columns, axis=1)


def _add_codes(graph: Graph, given: str, column: Column, name: str) -> str:
    levels = column.levels or ()
    codes = np.append(np.arange(len(levels)), np.nan).astype(graph.dtype)
    if column.kind in WORDS:
        # A column of identifiers may have no levels, but the operator needs a key.
        keys = {
            "keys_strings": list(levels) or [""],
            "values_int64s": list(range(len(levels))) or [0],
        }
        found = graph.add("LabelEncoder", given, domain=ML, default_int64=len(levels), **keys)
        return graph.add("Gather", codes, found)
    rounded = np.array(levels, graph.dtype)
    if len(set(rounded.tolist())) < len(levels):
        raise ValueError(f"Column {name!r} has levels that {graph.dtype} would merge.")
    matches = graph.cast(
        graph.add("Equal", given, np.append(rounded, graph.dtype.type(np.nan))), np.int32
    )
    is_last = (np.arange(len(codes)) == len(levels)).astype(np.int32)
    return graph.add(
        "Gather", codes, graph.add("ArgMax", graph.add("Add", matches, is_last), axis=1)
    )


def _add_places(graph: Graph, forest: Forest, codes: str, columns: Array, starts: Array) -> str:
    """One more column for each table of places, so that every split is on a threshold."""
    chosen = graph.add("Gather", codes, columns, axis=1)
    is_missing = graph.add("IsNaN", graph.cast(chosen, np.float32))
    known = graph.cast(graph.add("Where", is_missing, np.zeros(1, graph.dtype), chosen), np.int64)
    places = graph.add(
        "Gather", forest.places.values.astype(graph.dtype), graph.add("Add", known, starts)
    )
    return graph.add("Concat", codes, graph.add("Where", is_missing, chosen, places), axis=1)


def _add_trees(graph: Graph, forest: Forest, schema: Schema, codes: str) -> str:
    nodes, starts = forest.nodes.values, forest.nodes.starts
    trees = np.arange(len(forest)).repeat(np.diff(starts))
    numbers, is_split = np.arange(len(nodes)) - starts[trees], nodes["link"] > 0
    features = (nodes["index"] >> FLAG_BITS) * is_split.astype(np.int64)
    thresholds = np.where(is_split, nodes["value"], 0)
    if (on_levels := np.flatnonzero(is_split & (nodes["index"] & ON_LEVELS > 0))).size:
        table, first_on_right = unpack_level_splits(nodes["value"][on_levels])
        table_starts = table + forest.places.starts[trees[on_levels]]
        tables = table_starts * schema.n_features + features[on_levels]
        distinct, which = np.unique(tables, return_inverse=True)
        codes = _add_places(
            graph, forest, codes, distinct % schema.n_features, distinct // schema.n_features
        )
        features[on_levels], thresholds[on_levels] = schema.n_features + which, first_on_right - 0.5

    owners, channels, values = forest.list_answers()
    if np.abs(values).max() * len(forest) > LARGEST:
        raise ValueError("ONNX adds up answers in float32, and these are too large for it.")
    if graph.dtype == np.float32:
        numbers_of_dtype = {
            "nodes_values": rounded_down(thresholds).tolist(),
            "target_weights": values.tolist(),
        }
    else:
        numbers_of_dtype = {
            "nodes_values_as_tensor": graph.tensor(thresholds),
            "target_weights_as_tensor": graph.tensor(values),
        }
    return graph.add(
        "TreeEnsembleRegressor",
        codes,
        domain=ML,
        n_targets=forest.n_channels,
        aggregate_function="AVERAGE",
        nodes_treeids=trees.tolist(),
        nodes_nodeids=numbers.tolist(),
        nodes_featureids=features.tolist(),
        nodes_modes=[b"BRANCH_LEQ" if split else b"LEAF" for split in is_split.tolist()],
        nodes_truenodeids=((numbers + 1) * is_split).tolist(),
        nodes_falsenodeids=((numbers + nodes["link"]) * is_split).tolist(),
        nodes_missing_value_tracks_true=(
            (~nodes["index"] & MISSING_GOES_RIGHT) * is_split
        ).tolist(),
        target_treeids=trees[owners].tolist(),
        target_nodeids=numbers[owners].tolist(),
        target_ids=channels.tolist(),
        **numbers_of_dtype,
    )


def _add_outputs(graph: Graph, model: Fitted, answers: str) -> None:
    if model.kind == "IsolationForest":
        lift, usual = depth_scale(model.attributes["max_samples_"])
        depths = graph.add("Add", answers, np.array([lift], np.float32))
        exponent = graph.add("Div", depths, np.array([-usual], np.float32))
        power = graph.add("Pow", np.array([2], np.float32), exponent)
        graph.give("score", graph.add("Neg", power), np.float32, 1)
    elif not model.classes:
        graph.give("prediction", answers, np.float32, model.forest.n_channels)
    first = 0
    for output, classes in enumerate(model.classes or []):
        if classes.dtype.kind not in "biufUO":
            raise ValueError(f"ONNX has no labels of type {classes.dtype}.")
        suffix = f"_{output}" if len(model.forest.output_sizes) > 1 else ""
        labels = classes.astype(object) if classes.dtype.kind == "U" else classes
        shares = graph.add("Gather", answers, np.arange(first, first + len(classes)), axis=1)
        first += len(classes)
        likeliest = graph.add("ArgMax", shares, axis=1, keepdims=0)
        graph.give(f"label{suffix}", graph.add("Gather", labels, likeliest), labels.dtype)
        graph.give(f"probabilities{suffix}", shares, np.float32, len(classes))
