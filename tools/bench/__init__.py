"""The scripts behind the docs' figures. `python -m tools` finds each module or package here.

The first line of a script's docstring is its summary. It defines one of:

- `main`, whose parameters become options as in typer, and which may return an exit status;
- `PARTS`, a tuple of functions with no parameters, which run in order or are chosen by name.
"""
