"""Says why a figure changed, or what to do about it. Nothing here sets a verdict."""
