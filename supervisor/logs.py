"""One JSON object a line, each with `timestamp`, `level`, `event` and `actor`."""

import logging
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

import msgspec
import structlog
from structlog.typing import EventDict, WrappedLogger

MAX_BYTES = 8 << 20
BACKUPS = 2  # so the logs never take more than 24 MiB


def _render(_logger: WrappedLogger, _method: str, event: EventDict) -> str:
    head = {key: event.pop(key) for key in ("timestamp", "level", "event")}
    line = {**head, "actor": "main", **event}
    try:
        return msgspec.json.encode(line, enc_hook=str).decode()
    except UnicodeEncodeError:  # a file name that is not UTF-8
        return msgspec.json.encode({key: ascii(value).strip("'") for key, value in line.items()}).decode()


def configure_logging(destination: Path | str | None, level: str = "info") -> None:
    """Log to a file, to stderr ("-") or nowhere (None)."""
    handler: logging.Handler
    if destination is None:
        handler = logging.NullHandler()
    elif destination == "-":
        handler = logging.StreamHandler(sys.stderr)
    else:
        Path(destination).parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(destination, maxBytes=MAX_BYTES, backupCount=BACKUPS, encoding="utf-8")
    logging.raiseExceptions = False  # a full disk is for the stores to report, once
    sink = logging.getLogger("backedge")
    for old in sink.handlers:
        old.close()
    sink.handlers, sink.propagate = [handler], False
    sink.setLevel(logging.DEBUG)
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            _render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: sink,
    )
