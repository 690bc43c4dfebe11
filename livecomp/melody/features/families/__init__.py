"""One module for each feature family, with the complete definition of each feature."""
