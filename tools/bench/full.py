"""configs/full.toml five times running: its time, its failures and its largest process."""

from tools.command import ROOT, run


def main() -> None:
    for index in range(5):
        result, finished = run(f"full-{index}", "--config", ROOT / "configs/full.toml")
        print(
            f"{len(result.rows)} rows, {len(result.failures)} failed, "
            f"{len(result.skipped)} skipped "
            f"in {finished.seconds:.0f} s; largest process {finished.peak_megabytes:.0f} MB",
            flush=True,
        )
    print(finished.output)
