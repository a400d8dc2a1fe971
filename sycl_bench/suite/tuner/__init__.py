"""`tune`: finding the cheapest way to submit a kernel."""
