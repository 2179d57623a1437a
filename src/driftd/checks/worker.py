"""A worker process. It runs one job at a time; the kernel ends it at the job's limits even if its parent is gone."""

import pickle
import signal
import socket
import struct
import sys

from driftd.answers import Fault, FaultError, FaultKind

HEADER = struct.Struct("!Q")
IDLE_SECONDS = 120


def framed(message: object) -> bytes:
    body = pickle.dumps(message)
    return HEADER.pack(len(body)) + body


def serve(descriptor: int) -> None:
    channel = socket.socket(fileno=descriptor)
    channel.set_inheritable(False)
    incoming = channel.makefile("rb")
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    channel.sendall(framed(None))  # ready: the time to start up is not the first job's
    while True:
        _end_after(IDLE_SECONDS, 0)
        header = incoming.read(HEADER.size)
        if not header:
            return
        function, arguments, seconds, cpu_seconds = pickle.loads(incoming.read(*HEADER.unpack(header)))
        _end_after(seconds, cpu_seconds)
        try:
            result = function(*arguments)
        except FaultError as error:
            result = error.fault
        except Exception as error:
            result = Fault(FaultKind.CHECK, f"{type(error).__name__}: {error}")
        channel.sendall(framed(result))


def _end_after(seconds: float, cpu_seconds: float) -> None:
    # With no handler these signals kill, which works inside C code too.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def main() -> None:
    serve(int(sys.argv[1]))
