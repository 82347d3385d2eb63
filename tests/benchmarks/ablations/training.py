"""How `phrase` learns."""

MEMBERS = ["phrase"]
CONSTANTS = "ftcc_phrase.training.constants"
ABLATIONS = {
    rule: {f"{CONSTANTS}.{name}": value for name, value in values.items()}
    for rule, values in {
        "idf": {"IDF_POWER": 0},
        "divergence floor": {"DIVERGENCE_FLOOR": 1e-9},
        "discounting rare features": {"OWN_SHARE": -0.5},
        "class biases": {"START_SHARE": 1e-6},
        "rare classes' margins": {"MARGIN_POWER": 0},
        "falling step size": {"LAST_RATE": 1},
        "choosing the cost": {"COST_STEPS": (0,)},
        "choosing the scales": {"SCALE_STEP": 1, "FOCUS_STEP": 0},
        "fewer pairs for few texts": {"SCARCE_PAIR_STEPS": 0},
        "staying near the usual settings": {"STEP_PENALTY": 0},
        "few rivals": {"RIVALS": 64},
        "sparse rows": {"DENSE_CLASSES_A_TEXT": 1_000_000},
    }.items()
}
