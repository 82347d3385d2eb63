"""The tuned constants of this package. None of them affects a model's answers."""

# Telling phrases.
MOST_WORDS = 5
# To save time, n-grams in fewer groups than this share of the smallest class are not counted.
RAREST = 0.002
# In scripts without spaces a token is a character.
MOST_CHARACTERS = 8
# An n-gram is a fragment if one longer phrase stands in this share of its groups.
FRAGMENT_SHARE = 0.7
# Wherever a phrase is split, its sides meet in this share of the rarer one's uses.
LEAST_BOND = 0.1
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
MOST_SEEN = 0.1

# An audit lists two classes if they are taken for each other at this rate, and this many times.
OVERLAP_ERROR, OVERLAP_MISTAKES = 0.2, 5

# Suggestions come from about this many of the least sure texts for each one that is asked for.
DOUBTFUL_A_PICK = 5

# Drift: the tail of the reference that is watched, and the chance that any test raises an alarm with no cause.
TAIL, FALSE_ALARMS = 0.05, 0.05
# The final model measures each text a little differently from the one that held texts out, and all copies of a stock
# message move together. So they count only this far into a tail: in standard deviations, or in confidence.
STOCK_SLACK = 0.5
# Later samples of one source often differ by more than noise. So these shares of the texts, at the least, must be of
# another kind, must have become unsure, or must have moved to other classes.
LEAST_FOREIGN, LEAST_UNSURE, LEAST_CLASS_SHIFT = 0.03, 0.1, 0.3
