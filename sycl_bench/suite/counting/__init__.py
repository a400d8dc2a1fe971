"""Counting instructions with valgrind's callgrind."""
