"""Random forests."""

from ..forest.forest import Forest
from .ensemble import Ensemble
from .parameters import with_parameters
from .tasks import Classifier, Regressor


@with_parameters
class RandomForestClassifier(Classifier, Ensemble):
    """Trees that each learn from a random bag of rows, and vote on the class."""

    max_features: str | int | float | None = "sqrt"
    voting: str = "soft"

    def _voters(self) -> Forest:
        forest = self._fitted_forest()
        return forest.hardened if self.voting == "hard" else forest


@with_parameters
class RandomForestRegressor(Regressor, Ensemble):
    """Trees that each learn from a random bag of rows, and whose values are averaged."""

    max_features: str | int | float | None = 1.0
