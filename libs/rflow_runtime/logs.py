"""One JSON object per line on standard error, from rflow and its libraries alike."""

import logging
import sys
from typing import Any

import structlog
from structlog.typing import EventDict

from rflow_runtime.secrets import redact

log: structlog.stdlib.BoundLogger = structlog.get_logger("rflow")


def configure(service: str, level: str) -> None:
    def finish(logger: Any, method: str, event: EventDict) -> Any:
        return redact({"service": service, **event})

    processors = structlog.processors
    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            processors.add_log_level,
            processors.TimeStamper(fmt="iso", key="time"),
            processors.format_exc_info,
            finish,
            processors.JSONRenderer(default=str),
        ]
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("rflow").setLevel(logging.getLevelNamesMapping().get(level.upper(), logging.INFO))
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )
