"""Numbers as people read them."""

import math

from sycl_bench.results.metrics import SECONDS


def time_unit(value: float) -> tuple[str, float]:
    """The unit in which a time reads best, and its length in seconds."""
    larger = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    return next(((unit, scale) for unit, scale in larger if abs(value) >= scale), ("ns", 1e-9))


def seconds(value: float, sign: str = "") -> str:
    """A time with three or four significant digits: `212 ns`, `2.13 us`."""
    unit, scale = time_unit(value)
    decimals = 2 if abs(value / scale) < 10 else 0 if unit == "ns" else 1
    return f"{value / scale:{sign}.{decimals}f} {unit}"


def size(value: float) -> str:
    """Bytes, such as `0.02 B`, `64 B` or `16.8 MB`."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(value) >= scale:
            return f"{value / scale:,.1f} {unit}"
    return f"{value:.2f}".removesuffix(".00") + " B"


def count(value: float, sign: str = "") -> str:
    """With a decimal only where it has one."""
    return f"{value:{sign}z,.1f}".removesuffix(".0")


def amount(value: float | None, unit: str = SECONDS) -> str:
    if value is None:
        return "-"
    if unit == SECONDS:
        return seconds(value) if value < 1e6 else f"{value:.3g} s"
    digits = f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    return f"{digits} {'instr' if unit == 'instructions' else unit}".strip()


def ratio(value: float | None, interval: tuple[float, float] | None = None) -> str:
    if value is None:
        return "-"
    return _factor(value) + (f" [{', '.join(map(_factor, interval))}]" if interval else "")


def _factor(value: float) -> str:
    if 1e-3 <= value < 1e9:
        return f"{value:.3f}" if value < 1e3 else f"{value:,.0f}"
    return f"{float(f'{value:.3g}'):.11f}".rstrip("0") if 1e-9 <= value < 1 else f"{value:.3g}"


def confidence(level: float) -> str:
    """Rounded down, so that it never overstates the confidence."""
    return f"{math.floor(level * 1000 + 1e-9) / 10:g}%"
