"""The tuned constants of all members. Those of codecs are in `sharded/constants.py`."""

# A fold's sizes are moved to the final model's overhead, as measured on this many texts.
PROBE_TEXTS = 100

# The microseconds for 100 characters that are assumed of a plugin that states no cost.
UNKNOWN_COST = 1000.0
