"""The tuned constants of calibration, confidence, the vote and thresholds."""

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

# A member's scale is fitted to this many classes for each text: its own and its closest rivals.
CONTENDERS = 8

# A cascade's gaps and shortlist lengths to try. A length of 0 lists every class.
SHORTLISTS = [(gap, length) for gap in (1.5, 2.0, 2.5, 3.5, 5.0, 7.0) for length in (0, 4)]
# A cascade may cost this much accuracy.
AFFORDABLE_LOSS = 0.002
# So many more texts are taken to lie just beyond the gap, which keeps it wide where few are held out.
PRIOR_TEXTS = 4

# The dearer fits use a sample of the held-out texts: at most this many texts × classes, but at least this many texts.
MOST_CELLS, FEWEST_TEXTS = 200_000, 200

# A best label with a lower probability is not given, even where every text is to have one.
HOPELESS = 1e-3

# A class has its own threshold if it has this many times the answers that a class with no mistake would need.
OWN_THRESHOLD = 5

# A member is worth its time if it lowers the Brier score by this much.
WORTHWHILE_GAIN = 0.01
