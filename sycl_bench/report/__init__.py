"""Rendering for the terminal, Markdown, HTML and traces."""
