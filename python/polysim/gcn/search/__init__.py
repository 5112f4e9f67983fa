"""From a wish to the polymers that may meet it, and to their recipes."""
