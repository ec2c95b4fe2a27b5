"""Questions to a fitted forest."""
