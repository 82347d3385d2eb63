"""Compiles and caches numba kernels, and lets them call C libraries."""
