"""Slow and obvious versions of what the kernels do."""

import numpy as np
from scipy.special import xlogy
from sklearn.base import is_classifier


def weighted_median(values, weights):
    order = np.argsort(values)
    reached = np.cumsum(weights[order]) / weights.sum()
    lower, upper = np.argmax(reached >= 0.5 - 1e-12), np.argmax(reached > 0.5 + 1e-12)
    return (values[order[lower]] + values[order[upper]]) / 2


def answers(criterion, Y, sides):
    """Candidates x channels. Each row of `sides` holds the weights of one set of rows."""
    if criterion == "absolute_error":
        return np.array([[weighted_median(y[w > 0], w[w > 0]) for y in Y.T] for w in sides])
    return sides @ Y / sides.sum(axis=1, keepdims=True)


def losses(criterion, Y, sides):
    fitted = answers(criterion, Y, sides)[:, None, :]
    if criterion == "absolute_error":
        each = np.abs(Y - fitted)
    elif criterion in {"gini", "squared_error"}:
        each = (Y - fitted) ** 2
    else:
        each = xlogy(Y, Y / np.maximum(fitted, 1e-300)) - Y + fitted
    return (each.sum(axis=2) * sides).sum(axis=1)


def channels(model, y):
    columns = np.reshape(y, (len(y), -1))
    if not is_classifier(model):
        return columns.astype(float)
    return np.hstack([c[:, None] == np.unique(c) for c in columns.T]).astype(float)


def candidates(x):
    """Every way that one column can part the rows, as masks of those that go left."""
    below = x <= np.unique(x[~np.isnan(x)])[:, None]
    masks = np.vstack([below, below | np.isnan(x)]) if np.isnan(x).any() else below
    return masks[~masks.all(axis=1)]


def gains(model, Y, weights, lefts, limits):
    """What each candidate gains, or -inf if the model's parameters rule it out."""
    criterion, (min_weight, direction, lower, upper) = model.criterion, limits
    sides = lefts * weights, ~lefts * weights
    allowed = np.minimum(lefts.sum(axis=1), (~lefts).sum(axis=1)) >= model.min_samples_leaf
    allowed &= np.minimum(*(side.sum(axis=1) for side in sides)) >= min_weight
    if criterion == "poisson":
        allowed &= (((sides[0] @ Y > 0) & (sides[1] @ Y > 0)) | ~Y.any(axis=0)).all(axis=1)
    if model.monotonic_cst is not None:
        left, right = (answers(criterion, Y, side)[:, -1] for side in sides)
        allowed &= (right - left) * direction >= -1e-13
        allowed &= (np.minimum(left, right) >= lower - 1e-13) & (
            np.maximum(left, right) <= upper + 1e-13
        )
    gained = losses(criterion, Y, weights[None]) - sum(losses(criterion, Y, s) for s in sides)
    return np.where(allowed, gained, -np.inf)


def ratios(gained, weights, lefts):
    share = lefts @ weights / weights.sum()
    return gained / -(xlogy(share, share) + xlogy(1 - share, 1 - share))


def goes_left(tree, node, X):
    x = X[:, tree.feature[node]]
    return np.where(np.isnan(x), tree.missing_go_to_left[node], x <= tree.threshold[node]) > 0


def walk(tree, X):
    """The rows that reach each node."""
    rows = {0: np.arange(len(X))}
    for node in np.flatnonzero(tree.children_left >= 0):
        left = goes_left(tree, node, X[rows[node]])
        rows[tree.children_left[node]] = rows[node][left]
        rows[tree.children_right[node]] = rows[node][~left]
    return rows


def leaves(tree, X):
    found = np.empty(len(X), int)
    for node, rows in sorted(walk(tree, X).items()):
        found[rows] = node
    return found


def check_statistics(model, X, Y, weights):
    """Every node's rows, weight, answer and impurity match a recount."""
    tree, criterion = model.tree_, model.criterion
    unit = np.log(2) if criterion in {"entropy", "log_loss", "gain_ratio"} else 1
    for node, rows in walk(tree, X).items():
        w = weights[rows][None]
        assert tree.n_node_samples[node] == len(rows) > 0
        np.testing.assert_allclose(tree.weighted_n_node_samples[node], w.sum())
        value = np.concatenate(
            [v[:n] for v, n in zip(tree.value[node], tree.n_classes, strict=True)]
        )
        np.testing.assert_allclose(value, answers(criterion, Y[rows], w)[0], atol=1e-12)
        impurity = losses(criterion, Y[rows], w)[0] / w.sum() / tree.n_outputs / unit
        np.testing.assert_allclose(tree.impurity[node], impurity, atol=1e-12)


def check_splits(model, X, Y, weights):
    """Every split is the best there is, and every leaf that might have been split could not be."""
    tree, rows_at = model.tree_, walk(model.tree_, X)
    directions = np.zeros(X.shape[1]) if model.monotonic_cst is None else model.monotonic_cst
    min_weight, bounds = model.min_weight_fraction_leaf * weights.sum(), {0: (-np.inf, np.inf)}
    depths = tree.compute_node_depths() - 1
    for node in range(tree.node_count):
        rows, left = rows_at[node], tree.children_left[node]
        x, y, w = X[rows], Y[rows], weights[rows]
        if left < 0 and ((y == y[0]).all() or depths[node] == model.max_depth):
            continue
        margin = 1e-11 * losses(model.criterion, y, w[None])[0]
        best = -np.inf
        for column, direction in zip(x.T, directions, strict=True):
            lefts = candidates(column)
            gained = (
                gains(model, y, w, lefts, (min_weight, direction, *bounds[node]))
                if len(lefts)
                else [-np.inf]
            )
            if model.criterion == "gain_ratio" and len(lefts):
                gained = [ratios(gained, w, lefts)[gained >= gained.max() - margin].min()]
            best = max(best, *gained)
        if left < 0:
            assert best == -np.inf, f"leaf {node} could be split"
            continue
        chosen, direction = goes_left(tree, node, x)[None], directions[tree.feature[node]]
        gained = gains(model, y, w, chosen, (min_weight, direction, *bounds[node]))
        if model.criterion == "gain_ratio":
            gained, margin = ratios(gained, w, chosen), margin * 1e3
        assert gained[0] >= best - margin, f"node {node} gains {gained[0]}, not {best}"
        lower, upper = bounds[node]
        middle = tree.value[[left, tree.children_right[node]], 0, -1].mean()
        halves = (
            [(lower, middle), (middle, upper)][:: int(direction)]
            if direction
            else [bounds[node]] * 2
        )
        bounds[left], bounds[tree.children_right[node]] = halves
