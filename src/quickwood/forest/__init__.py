"""The fitted model and its predictions. Nothing here knows how trees are grown."""
