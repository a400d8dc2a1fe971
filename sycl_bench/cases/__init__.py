"""Feature flags, the case catalogue and configs: what to measure."""
