"""The one layer that reads users' files, and the one that writes tables."""
