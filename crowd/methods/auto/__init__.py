"""The default: graphs chosen and weighed from the data, with probabilities that allow for workers erring together."""
