"""Skips the compressions that cannot change a decision."""
