"""General helpers that know nothing of compression or classes."""
