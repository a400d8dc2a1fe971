"""What a direct call saves against the same call in a handler, in figures and in words."""

from dataclasses import dataclass

from sycl_bench.judge.summary import Line
from sycl_bench.report import units


@dataclass(frozen=True)
class Saving:
    line: Line
    amount: float
    """In seconds or instructions. It is negative if the direct call costs more."""
    ratio: float
    interval: tuple[float, float] | None
    """None for an exact count, or for a single process."""

    @classmethod
    def of(cls, line: Line) -> "Saving | None":
        if (handler := line.handler) is None:
            return None
        if line.row.metric.exact:
            own, other = line.row.value, handler.other.value
            return cls(line, other - own, own / other, None) if other else None
        estimate = handler.estimate
        return cls(line, -handler.difference_seconds, estimate.ratio, estimate.interval())

    @property
    def is_clear(self) -> bool:
        if self.line.row.metric.exact:
            return abs(self.amount) >= 1
        return self.interval is not None and not self.interval[0] <= 1 <= self.interval[1]

    @property
    def size(self) -> str:
        """The amount without its sign."""
        if self.line.row.metric.exact:
            return f"{abs(self.amount):,.0f} instructions"
        return units.seconds(abs(self.amount))

    def phrase(self, with_interval: bool = False) -> str:
        """What follows "direct" in a sentence."""
        if self.interval is None and not self.line.row.metric.exact:
            return "needs a second process before it can be judged"
        ends = self.interval if with_interval else None
        if not self.is_clear:
            span = f" (95% interval {ends[0] - 1:+.1%} to {ends[1] - 1:+.1%})" if ends else ""
            return f"makes no clear difference{span}"
        share = f"{abs(1 - self.ratio):.1%}"
        if ends:
            low, high = sorted(abs(1 - end) for end in ends)
            share += f"; 95% interval {low:.1%} to {high:.1%}"
        return f"{'saves' if self.ratio < 1 else 'costs an extra'} {self.size} ({share})"
