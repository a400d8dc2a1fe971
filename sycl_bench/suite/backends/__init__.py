"""What differs from one SYCL backend to another: its floor, its stub driver and its variables.

Each is a `Backend`, and `known` finds one by name. Their C++ is in the folder of the same name
under `native`.
"""
