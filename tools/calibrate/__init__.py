"""How often the gates are right, and how soon: `python -m tools.calibrate [PART...]`."""
