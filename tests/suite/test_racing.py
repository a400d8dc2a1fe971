from random import Random

from sycl_bench.suite.tuner.search import ranked, survivors


def test_a_race_drops_clear_losers_and_keeps_ties_through_drift():
    random = Random(6)
    drift = [random.uniform(1, 2) for _ in range(12)]
    truth = {"slow": 1.3, "best": 1.0, "twin": 1.0}
    costs = {n: [t * d * random.gauss(1, 0.02) for d in drift] for n, t in truth.items()}
    costs["best"][3] *= 10
    assert ranked(costs)[-1] == "slow"
    assert set(survivors(costs)) == {"best", "twin"}
