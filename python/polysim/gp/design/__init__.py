"""From a fitted process to a ranking, and to the next experiments."""
