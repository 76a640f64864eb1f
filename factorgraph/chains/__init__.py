"""Markov chains: beliefs by forward-backward, and the best path."""
