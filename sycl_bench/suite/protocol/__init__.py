"""What a worker process and its parent say to each other. It uses the standard library alone.

`messages` has the requests and their encoding, and `batches` what a provider gives the worker.
"""
