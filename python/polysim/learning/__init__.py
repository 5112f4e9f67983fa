"""What both learners do: targets, folds, scores, calibration and model files."""
