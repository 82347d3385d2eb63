"""A whole model: its training, answers, updates, reasons and file."""
