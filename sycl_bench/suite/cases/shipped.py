"""The configs that come with sycl-bench."""

from pathlib import Path


def shipped_configs() -> dict[str, Path]:
    # A wheel holds them in the package, and a checkout beside it.
    package = Path(__file__).parents[2]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {file.stem: file for file in sorted(folder.glob("*.toml"))}
