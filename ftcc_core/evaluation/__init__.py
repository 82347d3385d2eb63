"""Judging a fitted model: scores, thresholds, confidence bands and telling phrases."""
