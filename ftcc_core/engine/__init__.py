"""Members, their training and the rule that turns sizes into decisions. It names no codec."""
