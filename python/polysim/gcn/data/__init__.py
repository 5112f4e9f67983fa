"""From a table to batches: headers, polymers, ensembles, samples and their numbers."""
