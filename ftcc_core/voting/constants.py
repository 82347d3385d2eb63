"""The tuned constants of calibration and confidence. Those of the vote are in `weights` and `cascade`."""

# A scale stays above zero, so that the smallest size wins even where held-out texts show no skill.
LEAST_SCALE = 1e-3
THRESHOLD_RIDGE = 0.03
FEWEST_FOR_TAILS = 100
