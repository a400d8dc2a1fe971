"""The source trees of a gate on git refs, and keeping each side to its own."""
