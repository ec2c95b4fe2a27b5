"""Estimators from files and from scikit-learn, and to other libraries."""

import importlib.util
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .estimators.base import Model
from .estimators.ensemble import Ensemble
from .estimators.quantiles import RandomForestQuantileRegressor
from .formats.archive import ModelFileError, require
from .formats.file import read_model
from .formats.fitted import Fitted
from .formats.from_sklearn import read_sklearn
from .formats.to_onnx import build_onnx
from .formats.to_sklearn import build_sklearn
from .formats.to_treelite import build_treelite
from .patching import REPLACEMENTS

COUNTERPARTS = [kind.__name__ for kinds in REPLACEMENTS.values() for kind in kinds]
ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind for kind in chain(*REPLACEMENTS.values(), [RandomForestQuantileRegressor])
}


def load(path: str | PathLike[str]) -> Any:
    """Open a model that `save` wrote. No code from the file runs, so any file is safe to try.

    Raises `ModelFileError` if the file is foreign, damaged, or from a newer release.

    Examples
    --------
    >>> from quickwood import RandomForestRegressor
    >>> RandomForestRegressor(bootstrap=False).fit([[0], [1]], [5, 7]).save("model.qwf")
    >>> load("model.qwf").predict([[1]])
    array([7.])
    """
    file = Path(path)
    try:
        return _restore(read_model(file))
    except ModelFileError as error:
        raise ModelFileError(f"Cannot load {path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ModelFileError(f"Cannot load {path}: it is damaged ({error!r:.200})") from None


def _restore(fitted: Fitted) -> Any:
    if fitted.kind not in ESTIMATORS:
        raise ModelFileError(f"it holds a {fitted.kind!s:.60}, which this quickwood does not know")
    model = ESTIMATORS[fitted.kind](**fitted.parameters)
    require(is_classifier(model) == bool(fitted.classes), "its outputs do not suit its estimator")
    require(isinstance(model, Ensemble) or len(fitted.forest) == 1, "a tree holds several trees")
    model._validate_params()
    model._restore(fitted)
    return model


def from_sklearn(model: Any) -> Any:
    """quickwood's form of a fitted scikit-learn forest or tree, which predicts the same, faster.

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> theirs = RandomForestClassifier(random_state=0).fit([[0], [1], [8], [9]], [0, 0, 1, 1])
    >>> from_sklearn(theirs).predict([[7.5]])
    array([1])
    """
    theirs = [kind for kind in type(model).__mro__ if kind.__module__.startswith("sklearn.")]
    if not (known := [kind for kind in theirs if kind.__name__ in COUNTERPARTS]):
        raise TypeError(
            f"from_sklearn takes one of scikit-learn's {', '.join(COUNTERPARTS)}; "
            f"not a {type(model).__module__}.{type(model).__name__}."
        )
    check_is_fitted(model)
    return _restore(read_sklearn(model, known[0]))


def _describe(model: Any) -> Fitted:
    if not isinstance(model, Model):
        raise TypeError(f"Expected a fitted quickwood estimator, not a {type(model).__name__}.")
    fitted = model._describe()
    if fitted.distributions:
        if not isinstance(fitted.parameters["default_quantiles"], str):
            raise ValueError(
                "Other libraries' forests hold no quantiles. To convert the mean, set "
                "default_quantiles='mean'."
            )
        fitted = fitted._replace(kind="RandomForestRegressor")
    if fitted.tables.keys() & {"calibration", "decision"}:
        raise ValueError(
            "Other libraries' forests hold neither a calibration nor a threshold, and would "
            "predict differently. Convert the model before you calibrate it or set a threshold."
        )
    return fitted


def _for_runtime(model: Any, package: str) -> Fitted:
    if importlib.util.find_spec(package) is None:
        raise ImportError(
            f"This needs the {package} package: install quickwood's '{package}' extra."
        )
    fitted = _describe(model)
    if fitted.kind == "RandomTreesEmbedding":
        raise ValueError(f"An embedding predicts nothing, and {package} holds only predictors.")
    return fitted


def to_sklearn(model: Model) -> Any:
    """scikit-learn's form of a fitted model, for tools that take only its classes.

    It agrees on every float32 input. A model that it cannot hold is refused with the reason.

    Examples
    --------
    >>> from quickwood import RandomForestRegressor
    >>> theirs = to_sklearn(RandomForestRegressor(bootstrap=False).fit([[0], [1]], [5, 7]))
    >>> type(theirs).__module__, theirs.predict([[1]])
    ('sklearn.ensemble._forest', array([7.]))
    """
    return build_sklearn(_describe(model))


def to_onnx(model: Model, dtype: DTypeLike = np.float32) -> Any:
    """An ONNX `ModelProto` that takes numbers of this dtype, float32 or float64.

    Its input is one matrix `X` or, if a column holds text, one input of rows x 1 for each column,
    by name. Its outputs are `label` and `probabilities`, or `prediction`, or `score`.

    Examples
    --------
    >>> import onnxruntime
    >>> from quickwood import RandomForestRegressor
    >>> proto = to_onnx(RandomForestRegressor(bootstrap=False).fit([[0], [1]], [5, 7]))
    >>> session = onnxruntime.InferenceSession(proto.SerializeToString())
    >>> session.run(["prediction"], {"X": np.float32([[1]])})
    [array([[7.]], dtype=float32)]
    """
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}.")
    return build_onnx(_for_runtime(model, "onnx"), np.dtype(dtype))


def to_treelite(model: Model) -> Any:
    """A `treelite.Model`, for Treelite and the GPU runtimes that read it.

    Its input is the matrix that `model.encode` gives, as float64.

    Examples
    --------
    >>> import treelite
    >>> from quickwood import RandomForestRegressor
    >>> model = RandomForestRegressor(bootstrap=False).fit([["a"], ["b"]], [5, 7])
    >>> treelite.gtil.predict(to_treelite(model), model.encode([["b"]]).astype(float))
    array([[[7.]]])
    """
    return build_treelite(_for_runtime(model, "treelite"))
