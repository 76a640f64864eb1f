"""From a table's columns to judgments and what is known beside them."""
