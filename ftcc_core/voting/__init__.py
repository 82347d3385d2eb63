"""From members' sizes to probabilities and a confidence."""
