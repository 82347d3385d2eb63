"""The tuned constants of parsing and of building a dictionary. Those of training are in `training/constants.py`."""

# Texts of at most this many words are names or sequences. Names are read by n-grams of these lengths.
FEW_WORDS = 3.0
NAME_GRAMS = (1, 2, 3, 5)
# A sequence's n-grams are as long as carry these numbers of bits, and about this many of each length are sampled.
SEQUENCE_GRAM_BITS = (12.0, 20.0)
SEQUENCE_SAMPLE = 256
# How often neighbouring symbols are joined in scripts without spaces: twice gives runs of three characters.
UNSPACED_DEPTH = 2
# Case, or a code's first digits, are read where they alone save this share of the labels' entropy.
TELLING_SHARE = 0.1
# A word in more of the texts than this is known well enough without its n-grams, which would only cost time.
COMMON = 0.2
# A feature's burstiness is smoothed towards 1, as if by this many ordinary texts.
BURST_PRIOR = 5
# Without a budget, pairs and n-grams are pruned as long as they carry no more than this share of the evidence together.
NEGLIGIBLE = 0.0003
