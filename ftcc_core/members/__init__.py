"""A compressor with its trained dictionaries. Only this package knows the two kinds of plugin apart."""
