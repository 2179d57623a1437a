import random
from itertools import pairwise

from driftd.store.permits import LEASE_SECONDS, Line


def test_the_line_is_fair_and_never_lets_too_many_in():
    chance, line = random.Random(0), Line()
    calling, waiting = {name: [] for name in "abc"}, {name: [] for name in "abc"}
    admitted = dict.fromkeys("abc", 0)
    starts = []
    for step in range(3000):
        name, now = chance.choice("abc"), step / 100
        if calling[name] and chance.random() < 0.5:
            calling[name].pop()
        if len(calling[name]) + len(waiting[name]) < 4:
            waiting[name].append(step)
        line.renew(name, calling[name], waiting[name], now)
        for number, delay in line.admit(name, waiting[name], 4, spacing=0.02).items():
            waiting[name].remove(number)
            calling[name].append(number)
            admitted[name] += 1
            starts.append(now + delay)
        assert sum(map(len, calling.values())) <= 4
    assert min(admitted.values()) > 0.8 * max(admitted.values()) > 100
    assert min(later - earlier for earlier, later in pairwise(starts)) > 0.0199


def test_a_silent_holder_loses_its_place_and_its_calls_count_again_when_it_returns():
    line = Line()
    line.renew("silent", [0], [], now=0)
    line.renew("other", [], [0], now=LEASE_SECONDS - 1)
    assert line.admit("other", [0], 1, 0) == {}
    line.renew("other", [], [0, 1], now=LEASE_SECONDS)
    assert line.admit("other", [0, 1], 1, 0) == {0: 0}
    line.renew("silent", [0], [], now=LEASE_SECONDS + 1)
    line.renew("other", [], [1], now=LEASE_SECONDS + 1)
    assert line.admit("other", [1], 1, 0) == {}


def test_a_clock_that_is_set_back_holds_up_no_call():
    line = Line()
    line.renew("dead", [], [0], now=10_000)
    line.admit("dead", [0], 1, spacing=1)
    for now in (0, LEASE_SECONDS):
        line.renew("other", [], [0], now)
    assert line.admit("other", [0], 1, spacing=1) == {0: 0}
