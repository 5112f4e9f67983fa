"""From a problem to a trained model, and to its scores."""
