from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftd.config.quantities import parse_duration
from driftd.config.schedule import Schedule


def slots(text, start, count, zone="UTC"):
    schedule, moment, found = Schedule.of(text, zone), datetime.fromisoformat(start + "Z").timestamp(), []
    for _ in range(count):
        moment = schedule.after(moment)
        found.append(datetime.fromtimestamp(moment, UTC).strftime("%a %d %H:%M"))
    return found


@pytest.mark.parametrize("text", ["0 0 * * 0", "0 0 * * 7", "0 0 * * SUN", "@weekly"])
def test_weekdays_0_and_7_are_sunday(text):
    assert slots(text, "2025-01-01T00:00", 2) == ["Sun 05 00:00", "Sun 12 00:00"]


def test_day_of_month_or_weekday_suffices():
    assert slots("0 0 13 * 5", "2025-01-04T00:00", 3) == ["Fri 10 00:00", "Mon 13 00:00", "Fri 17 00:00"]


@pytest.mark.parametrize("day", ["2025-03-30", "2025-10-26"])
def test_hourly_stays_hourly_through_a_clock_change(day):
    hours = [slot[-5:] for slot in slots("30 * * * *", f"{day}T00:00", 4, "Europe/Helsinki")]
    assert hours == ["00:30", "01:30", "02:30", "03:30"]


def test_a_daily_time_that_is_skipped_runs_just_after_the_change():
    assert slots("30 3 * * *", "2025-03-29T12:00", 2, "Europe/Helsinki") == ["Sun 30 01:00", "Mon 31 00:30"]


def test_a_daily_time_that_is_repeated_runs_once():
    assert slots("30 3 * * *", "2025-10-25T12:00", 2, "Europe/Helsinki") == ["Sun 26 00:30", "Mon 27 01:30"]
    assert slots("30 3 * * *", "2025-10-26T01:10", 1, "Europe/Helsinki") == ["Mon 27 01:30"]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    st.sampled_from(["*/20 * * * *", "30 3 * * *", "0 2,3 * * *", "every 0.1s", "every 7m"]),
    st.sampled_from(["UTC", "Europe/Helsinki", "Australia/Lord_Howe"]),
    st.sampled_from([1743296400, 1761440400, 1743865200, 1759591800]),  # those zones' clock changes
    st.floats(-7200, 7200),
    st.sampled_from([0, 90]),
)
def test_slots_advance_and_do_not_depend_on_when_one_asks(text, zone, change, shift, jitter):
    schedule = Schedule.of(text, zone, jitter, "support")
    first = schedule.after(change + shift)
    second = schedule.after(first)
    assert change + shift < first < second
    assert schedule.after((first + second) / 2) == second


def test_jitter_spreads_monitors_within_its_length():
    delays = {Schedule.of("@hourly", jitter=60, monitor=f"m{n}").after(3599) - 3600 for n in range(50)}
    assert len(delays) > 40
    assert 0 <= min(delays) < max(delays) < 60


@pytest.mark.parametrize(
    ("text", "year", "day"), [("@hourly", 8760, 24), ("0 6,18 * * 1-5", 524, 2), ("every 30m", 17520, 48)]
)
def test_counts_of_runs(text, year, day):
    assert (Schedule.of(text).runs_per_year, Schedule.of(text).runs_on_busiest_day) == (year, day)


@pytest.mark.parametrize("text", ["", "* * * * * *", "61 * * * *", "0 0 30 2 *", "*/0 * * * *", "every 0s", "every 5"])
def test_what_is_no_schedule_is_refused(text):
    with pytest.raises(ValueError, match=r"not a schedule|too often|not a duration"):
        Schedule.of(text)


@pytest.mark.parametrize(("text", "seconds"), [("0", 0), ("250ms", 0.25), ("1h 30m", 5400), ("1.5D", 129600)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "10", "-1s", "1y", "s", "99999w", "1" * 100_000], ids=lambda text: text[:9])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"not a duration|longer than"):
        parse_duration(text)
