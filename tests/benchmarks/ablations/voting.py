"""The rules of calibration and confidence. They seldom change a label, so read the other columns."""

MEMBERS = ["phrase"]
SETS = ["r52", "ohsumed", "ag_news", "banking77", "thucnews", "germeval18", "card_spend", "reuters", "goemotions"]


def constants(**values):
    return {f"ftcc_core.voting.constants.{name}": value for name, value in values.items()}


ABLATIONS = {
    "heavy tails": {"ftcc_core.voting.calibration._fit_tails": lambda rule, held: rule},
    "Platt scaling": constants(CONFIDENCE_RIDGE=1e9),
    "novelty in the rank": constants(NOVELTY_WEIGHT=0.0),
    "compression in the novelty": constants(COMPRESSION_WEIGHT=0.0),
    "the cap": constants(CAP=0.999999),
    "capping only what decoys reach": constants(DECOY_MARGIN=1e9),
    "capping only the lower ranks": constants(MOST_DOUBTFUL=1.0),
    "discounting outliers": constants(OUTLYING=20.0),
    "sparing outliers that have evidence": constants(ENOUGH_EVIDENCE=1e9),
}
