"""From probabilities that count workers as independent to probabilities that can be trusted."""
