"""Gaussian and Gamma variables, and thresholds on them. The discrete core needs nothing from here."""
