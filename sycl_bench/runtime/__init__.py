"""Finding or installing a runtime and a driver, and a worker's environment."""
