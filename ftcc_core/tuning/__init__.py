"""Searches for the best model for some texts."""
