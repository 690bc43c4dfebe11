"""Model training. Only this package imports scikit-learn."""
