"""The tuned constants of parsing and of building a dictionary. Those of training are in `training/constants.py`."""

# N-grams are as long as carry these numbers of bits: 3 and 5 letters in English, 2 and 3 in Amharic, 6 and 10 in DNA.
GRAM_BITS = (12.5, 21.0)
# Texts of at most this many words are names if they are short, and are then also read by 1-grams, 2-grams and length.
FEW_WORDS = 3.0
# If they are long they are sequences, and at least about this many of a text's n-grams of each length are sampled.
SEQUENCE_SAMPLE = 256
# How often neighbouring symbols are joined in scripts without spaces: twice gives runs of three characters.
UNSPACED_DEPTH = 2
# Case, or a code's first digits, are read where they alone save this share of the labels' entropy.
TELLING_SHARE = 0.1
# Without a budget, pairs and n-grams are pruned as long as they carry no more than this share of the evidence together.
NEGLIGIBLE = 0.0003
