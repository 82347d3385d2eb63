"""For plugin authors: codec helpers, conformance checks and the package generator."""
