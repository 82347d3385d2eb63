"""Learns the code lengths: scales the features, fits a linear model to them, and chooses its settings."""
