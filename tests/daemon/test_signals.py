import subprocess
import sys

SCRIPT = """
import signal, threading, time
from driftd.daemon.signals import Signals

def receive():
    for number in (signal.SIGHUP, signal.SIGTERM):
        time.sleep(0.3)
        signal.pthread_kill(threading.get_ident(), number)

signals = Signals()
threading.Thread(target=receive).start()
signals.wait_for_stop(on_hangup=lambda: print("reloaded"))
"""


def test_a_signal_that_reaches_another_thread_is_still_heard():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True, timeout=30) == "reloaded\n"
