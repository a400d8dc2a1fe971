"""What runs inside each side's pytest. PYTEST_DONT_REWRITE

A copy of this folder is loaded in the user's environment under another name. So its modules need
only pytest and Python 3.8, and import each other by relative names.
"""

OVERHEAD_REGION = "no calls"
