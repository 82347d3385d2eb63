"""The tuned constants of teaching, chosen on training halves. docs/few-labels.md describes the method."""

NEIGHBOURS = 10
# The share of a text's guess that comes from its neighbours. The teacher's own guess is the rest.
NEIGHBOUR_SHARE = 0.85
# A text is taken to have no class if it and its neighbours are this novel, in standard deviations.
MOST_NOVELTY = 0.75
ROUNDS = 5
# In each round, how much these count beside the guess: each class model, and the log of each class's share.
MODEL_WEIGHT, SHARE_WEIGHT = 1.25, 0.75
# Spreading and the rounds count only if they beat the commonest class on held-out texts, by this many standard errors.
PROOF = 1.5

# With more unlabelled texts than this, single words add too little for the time that they take.
MOST_TEXTS_WITH_WORDS = 2000
# A word is an example of at most this many classes, and on average counts as this much of a labelled text.
CLASSES_A_WORD, WORD_WEIGHT = 3, 0.025
# The commonest words mean little within a text. A word of this rank counts half.
HALF_WEIGHT_RANK = 100

# Steps of label propagation among neighbouring texts.
SPREADING_STEPS = 10

# Texts are compared by the words in this many of their first characters.
MOST_CHARACTERS = 2000
# A word in more texts than this is skipped in the search for neighbours, which would else take quadratic time.
MOST_POSTINGS = 3000
