"""Numbers as people read them."""


def seconds(value: float) -> str:
    """A time with three or four significant digits: `212 ns`, `2.13 us`."""
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if abs(value) >= scale:
            scaled = value / scale
            return f"{scaled:.{2 if abs(scaled) < 10 else 1}f} {unit}"
    return f"{value * 1e9:.{2 if abs(value) < 1e-8 else 0}f} ns"


def ratio(value: float, interval: tuple[float, float] | None) -> str:
    if interval is None:
        return f"{value:.3f}"
    return f"{value:.3f} [{interval[0]:.3f}, {interval[1]:.3f}]"
