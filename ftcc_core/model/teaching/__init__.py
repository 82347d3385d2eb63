"""Teaches a fast model with labels that a slower ensemble guessed, for unlabelled texts and for single words."""
