"""One JSON object a line, on standard error. Values, documents and secrets never get here."""

import logging
import re
import traceback
from datetime import UTC, datetime
from typing import Any

import msgspec

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message", "taskName"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname,
            "logger": record.name,
            # asyncio quotes a callback's arguments, and follows its first line with reprs. Both can hold anything.
            "message": re.split(r"[(\n]" if record.name == "asyncio" else r"\n", record.getMessage())[0],
        }
        line |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info and (error := record.exc_info[1]):
            # Where it happened, but not its message: that may quote a value.
            frames = traceback.extract_tb(error.__traceback__)
            line["exception"] = type(error).__qualname__
            line["stack"] = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
        return msgspec.json.encode(line, enc_hook=lambda thing: type(thing).__name__).decode()


def configuration(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`. Libraries stay at WARNING: below it they quote addresses and statements."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"app": {"level": level}},
    }
