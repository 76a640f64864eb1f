"""From several tables and batches to one set of ids, classes and judgments."""
