"""Watching a user's program through the library in native/profile.

`program` runs it in the `environment` that preloads the library, and each of its processes leaves a
`log`. `coverage` says whether those logs hold every submission. `origins` and `kernel_names` turn
their addresses and symbols into the author's names, and `sites` sums them into a `Profile`.
"""
