"""Ways from judgments to a fit: voting, the baselines, any graph model, and ``auto``."""
