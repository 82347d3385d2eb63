"""The tuned constants of groups, folds, lengths and signatures."""

# A shingle (three words in a row) that more texts have is boilerplate, such as a greeting or a signature. In a small
# corpus the bound is this share of the texts.
MOST_TEXTS_A_RARE_SHINGLE, RARE_SHARE = 32, 0.1
# A text lies within another if that has its rare shingles. Past the first few, one in this many may be missing.
EXACT_SHINGLES, SHINGLES_A_MISS = 4, 2
# A shingle that more than this many other texts have weighs less in that, in proportion.
FULL_WEIGHT_OTHERS = 2
# With this many words that have no digit, a text is a template, and its other words are IDs.
TEMPLATE_WORDS = 4

FOLDS = 5
# Further folds are held out until there are this many texts.
FEWEST_HELD_OUT, MOST_HELD_OUT = 200, 2000
# A long thread must not be most of what is measured, but replies must be there about as often as they come.
HELD_A_GROUP = 4
# From this share of rows that repeat another, repeats are held out and measured too.
MANY_REPEATS = 0.1
# One new text in this many passes for a repeat.
CELLS_A_SEEN_TEXT = 64
# A stretch without spaces is taken for a code if it has more letters than this, or this many capitals.
LONGEST_PLAIN_WORD, FEWEST_CODE_CAPITALS = 16, 3

# A template's numbers are taken to decide its label if this many rows have another than the commonest. Copies of one
# of its rows are separate events if there are this many.
FEWEST_OTHER_LABELS, RECURRING_ROWS = 3, 10

# A text is sought in others by up to this many of its shingles, the rarest of each part.
ANCHORS = 4
# A text with fewer shingles is not sought within others.
FEWEST_SHINGLES = 3
# Near copies in more of the given groups than this are a stock text, such as "Thanks!", and do not join those groups.
MOST_JOINED = 3

# In a text's length, a character that is a syllable or a word counts as this many letters.
SYLLABLE_LETTERS = 3

# `strip_quotes` takes a closing for a signature if it has at most this many lines, of this many words each.
MOST_SIGNATURE_LINES, MOST_SIGNATURE_WORDS = 8, 6
