"""The rules by which `phrase` reads text."""

MEMBERS = ["phrase"]
SETS = ["r52", "ohsumed", "ag_news", "banking77", "thucnews", "wisesight", "card_spend", "dga_domains", "dna"]
SETS += ["topics/amh_Ethi", "topics/tha_Thai"]


def constants(**values):
    return {f"ftcc_phrase.constants.{name}": value for name, value in values.items()}


ABLATIONS = {
    "two lengths of n-grams": constants(GRAM_BITS=(21.0,)),
    "names and sequences": constants(FEW_WORDS=0),
    "sampling of sequences": constants(SEQUENCE_SAMPLE=10**9),
    "runs of three characters": constants(UNSPACED_DEPTH=1),
    "case and leading digits": constants(TELLING_SHARE=10**9),
    "pruning": constants(NEGLIGIBLE=0),
}
