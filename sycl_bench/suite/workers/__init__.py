"""Running rows in worker processes.

A `Testbed` is a runtime, a driver and a device, checked to be those that were asked for. A `Pool`
is one generation of workers on it. A `Recorder` keeps what is learnt of each row, and gives the
`Run`. `generations` times the rows of one or more recorders in the turns of `interleave`, and
`passes` observes their routes and counts their instructions.
"""
