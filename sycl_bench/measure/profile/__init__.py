"""Watching a program that is not ours, through the library in native/profile.

`program` runs it, and each of its processes leaves a `log`. `symbols` names the addresses in those,
and `sites` sums them into the model's `Profile`.
"""
