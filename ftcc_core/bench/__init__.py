"""Measures members, ensembles and peers on the same splits, and searches among them."""
