"""The pytest-benchmark suite and its plugin."""
