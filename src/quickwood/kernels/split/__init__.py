"""The exact best split of one node; `search` is the place to start reading."""
