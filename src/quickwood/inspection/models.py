"""Check that a model is of the kind that a question needs, and which columns it is about."""

from collections.abc import Iterable
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ..estimators.bagged import Bagged
from ..estimators.base import Model
from ..estimators.ensemble import Ensemble
from ..estimators.growing import Supervised

WANTED: dict[type, str] = {
    Bagged: "forest with a target",
    Ensemble: "forest",
    Supervised: "classifier or regressor",
}


def fitted_model(given: Any, kind: type = Model) -> Any:
    """A search stands for the model that it chose."""
    if hasattr(given, "param_grid"):
        check_is_fitted(given)
        if not hasattr(given, "best_estimator_"):
            raise ValueError(
                "With refit=False the search kept no model. Fit one with best_params_."
            )
    model: Any = getattr(given, "best_estimator_", given)
    if not isinstance(model, kind):
        wanted = WANTED.get(kind, "forest or tree")
        name = f"{type(model).__module__.partition('.')[0]}'s {type(model).__name__}"
        hint = ""
        if type(model).__module__.startswith(("sklearn.ensemble", "sklearn.tree")):
            hint += " quickwood.from_sklearn converts its forests and trees."
        if hasattr(model, "steps"):
            hint += " Pass its last step, and the rows as that step sees them."
        raise TypeError(f"This needs a fitted quickwood {wanted}, not {name}.{hint}")
    check_is_fitted(model)
    return model


def as_list(columns: Any) -> list[Any]:
    is_several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return list(columns) if is_several else [columns]


def name_channels(model: Any) -> list[str] | None:
    classes, n_outputs = model._classes_by_output(), model.n_outputs_
    if n_outputs == 1:
        return classes and list(map(str, classes[0]))
    if classes:
        return [f"y{i}={label}" for i, labels in enumerate(classes) for label in labels]
    return [f"y{i}" for i in range(n_outputs)]
