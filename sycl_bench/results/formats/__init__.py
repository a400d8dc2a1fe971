"""Result files: a reader for each tool's format, and the schema and writer of our own.

`reader` tells the formats apart by their content, and each gives a `Run`. This is the only place
where dictionaries stand for rows, and where a row's name is taken apart.
"""

SUFFIXES = (".json", ".csv")
"""The files in a folder of shards that are read as results."""
