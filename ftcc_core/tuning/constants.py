"""The tuned constants of the search."""

FOLDS = 5
MOST_TESTED = 25_000
# Each later round: its fold and how many candidates stay. The last two give late ones the folds that they missed.
ROUNDS = [(1, 10), (2, 8), (3, 5), (4, 4), (0, 3), (1, 3)]
# In this many of them, candidates that helped are combined into new ones.
COMBINING_ROUNDS = 2
FIRST_ROUND_SHARE = 0.4
# A candidate that takes more of the time than this on one fold could not be confirmed and then trained.
CELL_SHARE = 1 / 7
# Training on all texts, against training on four folds, with room to spare.
FINAL_COST = 1.7
# A winner gains this many standard errors, and this much accuracy.
STANDARD_ERRORS, LEAST_GAIN = 2.0, 0.003
# Each further member or representation is many times slower than the default, and counts this much against a winner.
COMPLEXITY_PENALTY = 0.0015
# A numeric option is tried at this many times its value, and at as small a fraction.
STEP = 2
# A codec's shards are fixed: beside the default, searching for a size costs several times as much and gains nothing.
LEAST_SHARD_KB, SHARDS_A_CLASS = 30, 8
