"""Running rows in worker processes.

A `Testbed` is a runtime, a driver and a device, checked to be those that were asked for. A `Pool`
is one set of workers on it, and a `WorkerSide` keeps what is learnt of each row. `generations`
times the rows of one or more sides in turns, and `passes` observes their routes and counts their
instructions.
"""
