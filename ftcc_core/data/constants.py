"""The tuned constants that decide groups and folds."""

# A shingle (three words in a row) that more texts have is boilerplate, such as a greeting or a signature. In a small
# corpus the bound is this share of the texts.
MOST_TEXTS_A_RARE_SHINGLE, RARE_SHARE = 32, 0.1
# A text lies within another if that has its rare shingles. Past the first few, one in this many may be missing.
EXACT_SHINGLES, SHINGLES_A_MISS = 4, 4
# With this many words that have no digit, a text is a template, and its other words are IDs.
TEMPLATE_WORDS = 4

FOLDS = 5
# Further folds are held out until there are this many texts.
FEWEST_HELD_OUT, MOST_HELD_OUT = 200, 2000
# A long thread must not be most of what is measured, but replies must be there about as often as they come.
HELD_A_GROUP = 4
# From this share of rows that repeat another, repeats are held out and measured too.
MANY_REPEATS = 0.1
