"""Fit and predict on a Dask cluster. This needs the `dask` extra.

>>> import dask.array as da
>>> from quickwood import RandomForestClassifier
>>> X = da.arange(1000, chunks=100)[:, None]
>>> model = fit(RandomForestClassifier(random_state=0), X, X[:, 0] >= 500)
>>> predict(model, X[[10, 990]]).compute()
array([False,  True])
"""

from .fitting import fit
from .predicting import predict, predict_proba

__all__ = ["fit", "predict", "predict_proba"]
