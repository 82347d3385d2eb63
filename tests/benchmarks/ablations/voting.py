"""The rules of calibration and confidence. They seldom change a label, so read the calibration error."""

MEMBERS = ["phrase"]
SETS = ["r52", "ohsumed", "ag_news", "banking77", "thucnews", "germeval18", "card_spend", "reuters", "goemotions"]


def constants(**values):
    return {f"ftcc_core.voting.constants.{name}": value for name, value in values.items()}


ABLATIONS = {
    "heavy tails": constants(FEWEST_FOR_TAILS=10**9),
    "each class's offset": constants(CLASS_RIDGE=1e9),
    "Platt scaling": constants(CONFIDENCE_RIDGE=1e9),
    "the cap": constants(CAP=0.999999),
}
