"""Runs a command, and writes what it used to a file.

A child's peak memory starts at its parent's, so the parent has to be as small as this script.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    started = time.perf_counter()
    _, status, used = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    peak = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    with open(report, "w") as file:  # noqa: PTH123
        print(used.ru_utime + used.ru_stime, time.perf_counter() - started, peak, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
