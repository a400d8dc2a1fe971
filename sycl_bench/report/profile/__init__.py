"""A profile as text and as JSON. `words` has what those and the HTML page say alike."""
