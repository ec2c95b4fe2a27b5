"""One HTML page that says how good a model is, and why."""
