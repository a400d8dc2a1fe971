"""Front ends that submit work inside a worker, behind one small interface."""
