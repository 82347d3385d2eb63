"""The tuned constants of sharded members. tests/benchmarks/ablations/sharded.py measures what each is worth."""

# Choosing the shard size: from the largest, divide by `SHARD_STEP` while the held-out error holds up.
LARGEST_SHARD, SHARD_STEP = 256_000, 3
# Smaller shards are slower. For twice the compressions, they must lower the error by 7%.
WORK_EXPONENT = 0.1
# The search goes on past a size whose error is within this factor of the best.
CLEARLY_WORSE = 1.03
# Held-out texts understate the disadvantage of a class that cannot fill a shard. The error is raised by this much
# × the mean share of a shard that stays empty.
UNFILLED_PENALTY = 0.05

# Bounds on the work of training, in the microseconds that a plugin states. Only a slow plugin meets them.
MOST_WORK_A_TEXT = 20_000
MOST_SEARCH_WORK = 5_000_000
# The held-out texts on which a shard size is tried: as many as this much work can size with one dictionary.
TRIAL_WORK, FEWEST_TRIAL_TEXTS = 100_000, 100

# Class biases: the standard deviation of a class's bias about the trend with its dictionaries' length.
BIAS_SPREAD = 0.03

# The size estimator is fitted to real sizes of this many held-out texts, classes a text and shards a class.
FEWEST_SAMPLED_TEXTS, MOST_SAMPLED_TEXTS, SAMPLED_CLASSES, SAMPLED_SHARDS = 30, 400, 6, 16
# Its errors are measured on this share of them: the closest calls, which are the ones that pruning can get wrong.
CLOSE_SHARE = 0.3

# A class added without the earlier texts is measured on probes that span this factor about the mean length.
LENGTH_SPREAD = 3

# Pruning at prediction. Saved models depend on these, in their close calls.
ROUND_GROWTH = 1.5
FRAME_BYTES, LONG_TEXT_BYTES = 16, 4000
# Among many rivals a class must pass them all to win, so the squared margin shrinks by this power of their number.
CROWD_POWER, LARGEST_CROWD = -0.3, 32

# The probes are stretches of the dictionaries of at most MOST_PEERS other classes.
PROBES, MOST_PEERS, LONGEST_PROBE = 64, 9, 2000

# The size estimate counts strings of these lengths. Saved models depend on them, and on the size of its table.
STRING_LENGTHS = (4, 6, 12)
# A table of this many rows for each byte of the largest dictionary has few false matches.
ROWS_A_BYTE = 24

# Without `prepare`, each compression reads its dictionary again. A stated cost is for a dictionary of this many
# bytes, and starting a compression is taken to cost as much as reading this many.
STATED_BYTES, START_BYTES = 10_000, 2000
