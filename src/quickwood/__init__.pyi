from . import dask as dask
from . import plot as plot
from .estimators.forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from .estimators.quantiles import RandomForestQuantileRegressor
from .estimators.text import export_text
from .estimators.trees import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from .estimators.unsupervised import IsolationForest, RandomTreesEmbedding
from .formats.archive import ModelFileError
from .inspection.convergence import oob_curve
from .inspection.dependence import partial_dependence
from .inspection.evaluation import evaluate
from .inspection.importances import importances
from .inspection.neighbours import outlier_scores, proximities, similar_rows
from .inspection.shap import shap_values
from .interchange import from_sklearn, load, to_onnx, to_sklearn, to_treelite
from .patching import patch_sklearn, unpatch_sklearn
from .report.page import make_report
from .workflows.clustering import ForestClustering
from .workflows.imputation import ForestImputer
from .workflows.search import OOBSearch
from .workflows.selection import BorutaSelector
from .workflows.validation import validation_curve

__version__: str
__all__ = [
    "BorutaSelector",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ForestClustering",
    "ForestImputer",
    "IsolationForest",
    "ModelFileError",
    "OOBSearch",
    "RandomForestClassifier",
    "RandomForestQuantileRegressor",
    "RandomForestRegressor",
    "RandomTreesEmbedding",
    "evaluate",
    "export_text",
    "from_sklearn",
    "importances",
    "load",
    "make_report",
    "oob_curve",
    "outlier_scores",
    "partial_dependence",
    "patch_sklearn",
    "proximities",
    "shap_values",
    "similar_rows",
    "to_onnx",
    "to_sklearn",
    "to_treelite",
    "unpatch_sklearn",
    "validation_curve",
]
