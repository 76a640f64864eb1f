"""The data set: judgments coded as integers, their storage, and conversions to and from Arrow."""
