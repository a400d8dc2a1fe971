"""Draw a run's handler-against-direct chart as a standalone picture, for the README."""

import argparse
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.formats.reader import read_shards
from sycl_bench.report.html.headline import headline_picture
from sycl_bench.report.html.measured import gather


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.readme_chart", description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN.json")
    parser.add_argument("output", type=Path, metavar="OUT.svg")
    arguments = parser.parse_args()
    try:
        measured = gather(read_shards(arguments.run))
        if not any(line.handler for line in measured.headline):
            raise UsageError(f"{arguments.run}: no case was measured with no_handler on and off")
        write_atomically(arguments.output, headline_picture(measured))
    except UsageError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
