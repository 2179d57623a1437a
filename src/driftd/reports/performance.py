"""A rise in latency, cost or timeouts, in words."""

from driftd.findings import Finding
from driftd.reports.figures import duration, percent
from driftd.text import money


def performance_headline(finding: Finding) -> str:
    before, after = finding.before or 0.0, finding.after or 0.0
    if finding.signal == "timeouts":
        share = f"{percent(after)} of answers come only after a call has timed out"
        return f"Timeouts rose: {share}, against {percent(before)}"
    if finding.signal == "latency":
        return f"Answers are slower: the median latency rose from {duration(before)} to {duration(after)}"
    old, new = (money(1000 * cost, finding.currency).rstrip() for cost in (before, after))
    return f"The cost of 1,000 answers rose from {old} to {new}"
