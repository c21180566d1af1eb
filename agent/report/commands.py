"""Commands from the broker, which can only make the policy stricter."""

import logging

from pydantic import ValidationError

from passerby.agent.report.messages import MAX_MESSAGE_BYTES, Command
from passerby.agent.settings import Settings

log = logging.getLogger(__name__)

_STRICTNESS = {"blur": 0, "pixelate": 0, "soft": 1, "white": 2, "black": 2}


def tightened(settings: Settings, payload: bytes) -> Settings:
    try:
        command = Command.model_validate_json(payload[:MAX_MESSAGE_BYTES])
    except ValidationError:
        log.warning("ignored a command that is malformed or would loosen the policy")
        return settings
    style = max(settings.style, command.style or settings.style, key=_STRICTNESS.__getitem__)
    cover = command.cover or settings.cover
    log.info("by command, the policy is now: cover %s, style %s", cover, style)
    keep = None if command.cover else settings.keep
    return settings.model_copy(update={"cover": cover, "style": style, "keep": keep})
