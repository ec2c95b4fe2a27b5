"""Users' data to arrays: features, ranks, targets and weights."""
