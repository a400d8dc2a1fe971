"""What runs inside a Python worker: `worker` answers requests, and a provider submits the work.

A provider is a module here with `prepare(session, options, libraries) -> Prepared`. `options` holds
the row's params and the job's options, and `libraries` are the job's built modules.
"""
