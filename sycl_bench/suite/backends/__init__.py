"""What differs from one SYCL backend to another: its floor, its stub driver and its variables.

Each is a `Backend`, and `known` finds one by name. Their C++ is in native/, in a folder for each.
"""
