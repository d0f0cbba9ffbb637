"""scikit-learn steps that take Epochs."""
