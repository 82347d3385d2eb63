"""Texts and labels in memory: checks, groups of near copies, folds and representations."""
