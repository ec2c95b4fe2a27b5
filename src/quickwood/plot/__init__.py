"""Pictures of a forest and its results. Each function takes a matplotlib `ax`, and returns it.

>>> from sklearn.datasets import load_iris
>>> import quickwood
>>> X, y = load_iris(return_X_y=True, as_frame=True)
>>> model = quickwood.RandomForestClassifier(random_state=0).fit(X, y)
>>> ax = quickwood.plot.importances(quickwood.importances(model, X, y))
>>> ax.figure.savefig("importances.png")
"""

from .curves import oob_curve, partial_dependence, validation_curve
from .explanations import importances, row_map, shap_row, shap_summary, votes
from .quality import calibration, confusion_matrix, precision_recall, predictions, roc
from .trees import tree

__all__ = [
    "calibration",
    "confusion_matrix",
    "importances",
    "oob_curve",
    "partial_dependence",
    "precision_recall",
    "predictions",
    "roc",
    "row_map",
    "shap_row",
    "shap_summary",
    "tree",
    "validation_curve",
    "votes",
]
