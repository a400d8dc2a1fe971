"""The result model, its writer and a reader for each format."""
