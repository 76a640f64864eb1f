"""Items' texts as tokens, and open answers as spellings that are the same or alike."""
