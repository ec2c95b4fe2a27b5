"""A fitted model as plain data."""

from typing import Any, NamedTuple

from ..forest.arrays import TreeArrays
from ..forest.forest import Forest
from ..kernels.language.memory import Array
from ..learn.bags import Origin
from ..table.schema import Schema

ATTRIBUTES = "oob_score_", "offset_", "max_samples_"  # fitted, and not implied by the trees


class Fitted(NamedTuple):
    kind: str  # the estimator's class name, which scikit-learn shares
    parameters: dict[str, Any]
    attributes: dict[str, float]
    schema: Schema
    classes: list[Array] | None  # of each output
    forest: Forest
    origins: list[Origin]

    @property
    def voters(self) -> Forest:
        return self.forest.hardened if self.parameters.get("voting") == "hard" else self.forest

    def tree(self, index: int, of: Forest | None = None) -> TreeArrays:
        forest = self.forest if of is None else of
        return TreeArrays(
            forest.between(index, index + 1), self.origins[index].criterion, self.schema
        )
