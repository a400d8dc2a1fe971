"""What a launch costs from each Python front end, and from our launcher."""

from tools.bench.python.jacobi import solver
from tools.bench.python.ladder import front_ends
from tools.bench.python.prepared import prepared_launch

PARTS = (front_ends, prepared_launch, solver)
