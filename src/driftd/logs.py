"""JSON logs on stderr, from driftd and from its libraries alike."""

import logging
import sys
from typing import TextIO

import structlog
from structlog.typing import Processor

# At lower levels these log whole URLs, which may hold credentials, or a line for every tick.
_QUIET = ("httpx", "httpcore", "aiohttp", "apscheduler", "uvicorn", "alembic", "procrastinate", "filelock", "asyncio")


def configure_logs(level: str, stream: TextIO | None = None) -> None:
    context: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *context, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler(stream or sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=structlog.processors.JSONRenderer(), foreign_pre_chain=context)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("driftd").setLevel(level.upper())
    for name in _QUIET:
        logging.getLogger(name).setLevel(logging.ERROR)
