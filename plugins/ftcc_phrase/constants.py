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

# A number or address is kept only if this many groups have it. Two may be a ticket and a reply that repeats it.
FEWEST_CODE_GROUPS = 3
# Quotes of a code are told apart by this many tokens on each side of it.
CONTEXT_TOKENS = 8
# A code's first digits are kept only where this many groups each bring another code that starts with them.
FEWEST_CODES = 5

# An unknown word costs 8 bits a byte, less this many for each letter whose n-grams are all known. Saved models
# were calibrated with it.
FAMILIAR_LETTER = 4

# How to read is chosen from the first characters of a sample of the texts.
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 1500, 100

# A text's opening counts for more: a token's emphasis starts at 1 + `opening`, and half the surplus is gone by FADE.
# Saved dictionaries depend on it.
FADE = 32

# A word of more letters is taken for a code.
LONGEST_PLAIN_WORD = 16
