"""`sycl-bench profile`: what a user's program submits, from which lines, and at what cost.

`watch` runs a `program` in an `environment` that preloads the watcher, the library in native/. Each
process leaves a `log`, and `coverage` says whether those hold every submission. `origins` turns
their addresses into the author's names, `causes` says why a route was slow, and `sites` sums them
into a `profile`. `advice` says what to change, and `output` renders it. `blocks` is the Python API.
"""
