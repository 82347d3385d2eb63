"""How compressors plug in: the hooks, their options and the registry."""
