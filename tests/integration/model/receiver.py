"""The HTTP server that steps post to. It dedupes nothing, and fails as it is told to."""

from dataclasses import dataclass

from aiohttp import web

from tests.integration.model.tags import Tag, tags_in

# After a 502 the caller cannot know whether it has acted. This one has.
REPLIES = {"refuses": 400, "is down": 503, "loses its reply": 502, "is not ready": 200, None: 200}


@dataclass(frozen=True)
class Post:
    tag: Tag
    key: str
    has_acted: bool


class Receiver:
    def __init__(self):
        self.url = ""
        self.reset()

    def reset(self):
        self.faults = {}  # by slot
        self.unread = []

    async def handle(self, request):
        (tag,) = tags_in(await request.text())
        fault = self.faults.get(tag.slot)
        status = REPLIES[fault]
        self.unread.append(Post(tag, request.headers["Idempotency-Key"], has_acted=status in (200, 502)))
        return web.json_response({"ready": fault is None}, status=status)
