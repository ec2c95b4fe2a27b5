"""The scikit-learn classes, which check their parameters and delegate."""
