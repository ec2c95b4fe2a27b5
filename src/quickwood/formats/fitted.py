"""A fitted model as plain data."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..forest.arrays import TreeArrays
from ..forest.forest import Forest
from ..forest.members import Distribution
from ..kernels.language.memory import Array
from ..learn.bags import Origin
from ..table.schema import Schema

# What the command line leaves, and then all that is fitted and not implied by the trees.
NOTES = "target_name_", "group_name_", "columns_with_gaps_", "texts_for_gaps_", "units_"
ATTRIBUTES = "oob_score_", "offset_", "max_samples_", "positive_index_", *NOTES
# Likewise, but arrays of floats.
TABLES = "calibration", "decision", "set_limits", "interval_limits", "sketch"


class Fitted(NamedTuple):
    kind: str  # the estimator's class name, which scikit-learn shares
    parameters: dict[str, Any]
    attributes: dict[str, Any]
    schema: Schema
    classes: list[Array] | None  # of each output
    forest: Forest
    origins: list[Origin]
    tables: Mapping[str, Array] = {}
    distributions: Sequence[Distribution] = ()  # of each output, in a quantile forest

    @property
    def voters(self) -> Forest:
        return self.forest.hardened if self.parameters.get("voting") == "hard" else self.forest

    def tree(self, index: int, of: Forest | None = None) -> TreeArrays:
        forest = self.forest if of is None else of
        return TreeArrays(
            forest.between(index, index + 1), self.origins[index].criterion, self.schema
        )
