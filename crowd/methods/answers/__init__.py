"""The methods for ratings, several options, comparisons and spans. Each module has an ``infer``."""
