"""The results as sentences and tables."""
