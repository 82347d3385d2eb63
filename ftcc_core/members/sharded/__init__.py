"""Members that have a dictionary for each shard of each class."""
