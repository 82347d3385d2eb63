"""The tuned constants of the search."""

MOST_TESTED = 25_000
# The share of the time in which every candidate is tried on the first fold.
FIRST_ROUND_SHARE = 0.4
# A candidate that takes more of the time than this on one fold could not be confirmed and then trained.
CELL_SHARE = 1 / 7
# Training on all texts, against training on four folds, with room to spare.
FINAL_COST = 1.7
# A winner gains this many standard errors, and this much accuracy.
STANDARD_ERRORS, LEAST_GAIN = 2.0, 0.003
# A numeric option is tried at this many times its value, and at as small a fraction.
STEP = 2
# A codec's shards are fixed: beside the default, searching for a size costs several times as much and gains nothing.
LEAST_SHARD_KB, SHARDS_A_CLASS = 30, 8

# Stripping HTML or quotes is tried where it changes one of this many texts.
CLEANING_SAMPLE = 300
