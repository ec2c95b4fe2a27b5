"""Exact random forests with scikit-learn's interface, many times faster.

>>> from quickwood import RandomForestClassifier
>>> model = RandomForestClassifier(random_state=0).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
>>> model.predict([[0.5], [8.5]]).tolist()
['a', 'b']
"""

import lazy_loader

__version__ = "0.1.0"
# The names in __init__.pyi are imported when first used, which keeps `quickwood --help` instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in __all__ if name not in {"dask", "plot"}]  # which need extras
