"""Questions that users put to a fitted estimator; `analysis` works out the answers."""
