"""Bounds on input, far above real use. Past them ftcc refuses at once."""

MAX_TEXT_CHARACTERS = 20_000_000
MAX_CLASSES = 20_000
MAX_MODEL_BYTES = 4_000_000_000
MAX_HEADER_BYTES = 50_000_000
