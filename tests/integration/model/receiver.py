"""The HTTP server that steps post to. It dedupes nothing, and fails as it is told to. It takes callbacks too."""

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
        self.callbacks = []
        self.credits = []  # each with its Idempotency-Key

    async def handle(self, request):
        if request.path == "/callbacks":
            self.callbacks.append(await request.json())
            return web.Response()
        if request.path == "/notices":
            return web.Response()
        if request.path == "/credits":
            self.credits.append((request.headers["Idempotency-Key"], await request.json()))
            return web.Response()
        status, body = self.take(await request.text(), request.headers["Idempotency-Key"])
        return web.json_response(body, status=status)

    def take(self, text, key):
        (tag,) = tags_in(text)
        fault = self.faults.get(tag.slot)
        status = REPLIES[fault]
        self.unread.append(Post(tag, key, has_acted=status in (200, 502)))
        return status, {"ready": fault is None}
