"""The command line. Each command is the module of its name, and is imported only when it runs.

Shared options are dataclasses, which `records` turns into parameters: `target` says what to measure
on, `options` what to measure, and `judging` how to judge it.
"""
