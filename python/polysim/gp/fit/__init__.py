"""From encoded rows to a fitted process."""
