"""Counting instructions: `callgrind` runs valgrind, and `dump` reads what it writes."""
