"""Arrays to a forest: settings, bags and growth."""
