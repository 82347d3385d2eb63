"""A small set of support tickets, model-written and model-labelled, for `ftcc demo` and the docs."""

from pathlib import Path

TICKETS = Path(__file__).with_name("tickets.csv")
