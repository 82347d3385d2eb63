"""The tuned constants of this package. None of them affects a model's answers."""

# Telling phrases.
MOST_WORDS = 5
# To save time, n-grams in fewer groups than this share of the smallest class are not counted.
RAREST = 0.002
# In scripts without spaces a token is a character. Longer n-grams are counted only to show their parts as fragments.
MOST_CHARACTERS, LONGEST_GRAM = 8, 10
# An n-gram is a fragment if one longer phrase stands in this share of its groups.
FRAGMENT_SHARE = 0.7
# Wherever a phrase is split, its sides meet this much more than by chance, and in this share of the rarer one's uses.
LEAST_LIFT, LEAST_BOND = 5, 0.1
# A function word makes up this share of all words. It spreads over the classes with this share of full entropy,
# or else it is a listed stop word that no one class has this share of.
FUNCTION_WORD_SHARE, FUNCTION_WORD_SPREAD, STOP_WORD_LEAN = 0.001, 0.9, 0.65
# It may still end a phrase that takes this share of its uses, as in "top up".
IDIOM_SHARE = 0.3
# Any phrase is rarer than its words, and says more.
PHRASE_BONUS = 2.0

# A template with this many rows, and this share of a file, is a stock message that recurs, and no thread.
STOCK_ROWS, STOCK_SHARE = 20, 0.005
# A file is taken for training data if this share of the texts that should be new to the model are not.
MOST_SEEN = 0.25

# An audit lists two classes if they are taken for each other at this rate, and this many times.
OVERLAP_ERROR, OVERLAP_MISTAKES = 0.2, 5

# Drift is sought in these upper tails of the reference. The first is what counts as unfamiliar, or as unsure.
TAILS = (0.05, 0.01, 0.2)
# It is reported if at least this share of the texts comes from elsewhere, or this share of the answers has moved.
LEAST_DRIFT, LEAST_CLASS_SHIFT = 0.03, 0.15
