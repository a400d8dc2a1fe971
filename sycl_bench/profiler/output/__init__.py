"""A profile as text, as JSON and inside a Python program. HTML shares its `words` and `tables`."""
