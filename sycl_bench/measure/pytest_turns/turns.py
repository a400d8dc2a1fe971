"""Timing one test in turns between the sessions that have it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from sycl_bench.measure.pytest_turns.session import Ending, Session, Turn

_BATCH_SECONDS = 0.0005
"""Shorter than a time slice, so that a busy machine leaves most batches whole."""
_MOST_ROUNDS, _FEWEST_ROUNDS, _SECONDS_A_TEST = 80, 2, 0.5
_MOST_GROWTH = 20


@dataclass(frozen=True)
class Played:
    """One side of one test, in one process."""

    ending: Ending
    seconds: tuple[float, ...] = ()
    """For a call, in each round. Empty unless the test was measured."""


def play(
    sessions: Sequence[Session], bystanders: Sequence[Session], random: Random
) -> dict[str, Played]:
    """For `sessions` that have begun a test. `bystanders` are starting, and may use spare cores."""
    ready = [session for session in random.sample(sessions, len(sessions)) if session.is_ready()]
    for session in ready:
        session.pause()
    rounds = _rounds(ready, bystanders) if ready else []
    for session in bystanders:
        session.resume()
    played = {}
    for session in sessions:
        ending = session.end_test()
        seconds = tuple(turns[session].seconds for turns in rounds if session in turns)
        if seconds and min(seconds) <= 0 and not ending.failure:
            ending = replace(ending, failure="its timer is too coarse to time a short batch")
        if not (seconds or ending.skip):
            ending = replace(ending, skip="it timed nothing with its benchmark fixture")
        played[session.side] = Played(ending, () if ending.failure else seconds)
    return played


def _rounds(
    sessions: Sequence[Session], bystanders: Sequence[Session]
) -> list[dict[Session, Turn]]:
    """Both sides make the same calls, so a benchmark with state does the same work in each."""
    rounds: list[dict[Session, Turn]] = []
    calls, is_serial = 1, True
    fastest = dict.fromkeys(sessions, float("inf"))
    while not _is_enough(rounds):
        turns = {session: turn for session in sessions if (turn := session.turn(calls))}
        rounds.append(turns)
        if len(turns) < len(sessions):  # The test has failed on a side.
            break
        if is_serial and not all(turn.serial for turn in turns.values()):
            is_serial = False  # It may want every core.
            for session in bystanders:
                session.pause()
        if any(turn.left is not None for turn in turns.values()):
            continue
        fastest = {each: min(fastest[each], turn.wall / calls) for each, turn in turns.items()}
        fitting = int(_BATCH_SECONDS / max(*fastest.values(), 1e-9))
        if fitting >= 2 * calls:
            calls, rounds = min(fitting, _MOST_GROWTH * calls), []
    return rounds


def _is_enough(rounds: Sequence[dict[Session, Turn]]) -> bool:
    if rounds and (left := [turn.left for turn in rounds[-1].values() if turn.left is not None]):
        return min(left) == 0
    seconds = sum(turn.wall for turns in rounds for turn in turns.values())
    return len(rounds) >= (_FEWEST_ROUNDS if seconds > _SECONDS_A_TEST else _MOST_ROUNDS)
