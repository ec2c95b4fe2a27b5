"""Exact random forests with scikit-learn's interface, many times faster.

>>> from quickwood import RandomForestClassifier
>>> model = RandomForestClassifier(random_state=0).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
>>> model.predict([[0.5], [8.5]]).tolist()
['a', 'b']
"""

from .estimators.forests import RandomForestClassifier, RandomForestRegressor

__version__ = "0.1.0"
__all__ = ["RandomForestClassifier", "RandomForestRegressor"]
