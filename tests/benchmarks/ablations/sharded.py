"""The rules of the codecs' training. tests/test_shards.py holds those that act only in `update`."""

MEMBERS = ["zstd"]
SETS = ["r52", "ohsumed", "ag_news", "banking77", "thucnews", "yelp_polarity", "wisesight", "card_spend", "germeval18"]

_CONSTANTS = "ftcc_core.members.sharded.constants"
ABLATIONS = {
    "charge smaller shards for their work": {f"{_CONSTANTS}.WORK_EXPONENT": 0},
    "search on past a slightly worse shard size": {f"{_CONSTANTS}.CLEARLY_WORSE": 1},
    "penalise unfilled shards": {f"{_CONSTANTS}.UNFILLED_PENALTY": 0},
    "let a class's bias leave the trend": {f"{_CONSTANTS}.BIAS_SPREAD": 0.005},
    "measure errors on close calls": {f"{_CONSTANTS}.CLOSE_SHARE": 1},
    "fit the estimator to a sample of texts": {f"{_CONSTANTS}.MOST_SAMPLED_TEXTS": 10**6},
    "fit it to a few classes": {f"{_CONSTANTS}.SAMPLED_CLASSES": 10**3},
    "fit it to a few shards": {f"{_CONSTANTS}.SAMPLED_SHARDS": 256},
    "shrink the margin among many rivals": {f"{_CONSTANTS}.CROWD_POWER": 0.0},
}
