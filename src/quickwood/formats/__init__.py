"""Fitted models to and from files and other libraries. Nothing here imports the estimators."""
