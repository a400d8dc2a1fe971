"""A profile as text (`tables`), JSON (`document`) and HTML (`page`), which share `words`."""
