"""The tuned constants of training. docs/phrase-training.md gives the formulas, and ablation.py what each is worth."""

# A feature's scale is (1 + idf)^IDF_POWER × (KL divergence + DIVERGENCE_FLOOR × class entropy)^focus.
IDF_POWER = 0.6
DIVERGENCE_FLOOR = 0.03
# The solver counts (n - OWN_SHARE) / (n + 0.5) of the weight of a feature with n texts.
OWN_SHARE = 0.75
# The scale of the start symbol, which carries the class biases, as a share of the usual text's norm.
START_SHARE = 0.06

# A class's margin grows as its number of texts to this power.
MARGIN_POWER = -0.2
# The penalty on a text's threshold. With several labels a text, the threshold decides which it gets.
ANCHOR, MULTI_LABEL_ANCHOR = 0.02, 1.0
# A text pushes down only this many wrong classes, the highest.
RIVALS = 8
# The step size falls to this over each pass, so that the last texts do not pull the weights their way.
LAST_RATE = 0.3
# Training ends when a pass would change the dual variables by less than this share of their squared norm.
TOLERANCE = 0.25

# Where the search for settings starts, and how far one step moves each.
USUAL_COST, COST_STEP = 1.3, 3.2
USUAL = {"pairs": 0.8, "grams": 0.55, "focus": 0.5}
SCALE_STEP, FOCUS_STEP = 1.3, 0.15
# Few texts seldom share a pair. Below this many texts a class, `pairs` starts lower, by so many steps an e-fold.
ENOUGH_TEXTS, SCARCE_PAIR_STEPS = 300, 0.45
# The costs that are tried in turn, as steps from the usual one.
COST_STEPS = (-2, -1, 0, 1, 2)
# Held-out loss charged for a setting, times its squared steps from the usual value. It keeps few texts near that value.
STEP_PENALTY = 0.5

# A feature has a weight in every class if it has a text for every so many classes.
DENSE_CLASSES_A_TEXT = 8

# How many bits a unit of the solver's weight saves, in a typical text.
BITS_A_WEIGHT = 0.5

# A strong weight is rounded to one of this many steps.
LEVELS = 80
# Under a budget, more entries are worth more than finer savings.
BUDGET_LEVELS = 32

# Training ends here even if it has not converged.
MOST_PASSES = 20
# The cost is chosen on a sample of this many texts, which bounds the time of the search.
MOST_ON_PATH = 30_000
