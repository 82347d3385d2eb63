"""The tuned constants of calibration and confidence. Those of the vote are in `weights` and `cascade`."""

# A scale stays above zero, so that the smallest size wins even where held-out texts show no skill.
LEAST_SCALE = 1e-3
# Sizes and lengths are clamped where only this share of the held-out texts lie beyond: others were not calibrated.
OUTER_SHARE = 0.02

# In the novelty score, a standard deviation of compression counts this much beside one of evidence.
COMPRESSION_WEIGHT = 0.1
# A floor of both signs' relative spreads, so that where training texts are all alike, another one is not novel.
LEAST_SPREAD = 0.04
# Confidence ranks answers by their log-odds less this share of their novelty.
NOVELTY_WEIGHT = 0.5
# The strength of the prior of the confidence's coefficients, and of each class's own offset.
CONFIDENCE_RIDGE = 6.0
# Answers get at most CAP unless they rank above the held-out texts that could pass for texts of no class. Those have
# less than DECOY_MARGIN times the evidence that a wrong class gets in the top DECOY_SHARE of the texts.
CAP, DECOY_SHARE, DECOY_MARGIN, MOST_DOUBTFUL = 0.89, 0.05, 1.6, 0.4
# A text is an outlier, and half trusted, if it compresses this many standard deviations worse than held-out texts and
# has no evidence. It takes ever more as its evidence nears this share of the usual, as a quoting reply's does.
OUTLYING, ENOUGH_EVIDENCE = 2.0, 0.6
# It is half trusted, too, with this share of the usual evidence, and not at all with none.
SCANT_EVIDENCE = 0.02
