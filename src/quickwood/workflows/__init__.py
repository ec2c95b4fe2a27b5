"""Jobs that fit many forests."""
