"""The tuned constants of `embed`, chosen on training halves."""

# The inverse of the ridge penalty is this × classes: more classes lie closer together, and need larger weights.
COST = 0.2
# A class's name counts as this many of its texts.
NAME_WEIGHT = 3.0
# Names count in full from this mean cosine with their classes' texts, and not at all at zero.
FULL_AGREEMENT = 0.1
MOST_STEPS = 40
