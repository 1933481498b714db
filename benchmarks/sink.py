"""A loopback HTTP server that costs as little as it can.

/slow answers after 2 s, /marks lists when /mark was hit, and /count counts up.
"""

import asyncio
import itertools
import json
import re
import time

import uvloop

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_marks: list[float] = []
_counts = itertools.count()


class Connection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport, self._buffer = transport, b""

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, end, body = self._buffer.partition(b"\r\n\r\n")
        if not end or len(body) < (int(length[1]) if (length := _LENGTH.search(head)) else 0):
            return
        self._buffer, path = b"", head.split(b" ", 2)[1]
        if path == b"/mark":
            _marks.append(time.monotonic())
        if path == b"/count":
            self._answer(b'{"count":%d}' % next(_counts))
        elif path == b"/slow":
            asyncio.get_running_loop().call_later(2, self._answer, b"{}")
        else:
            self._answer(json.dumps(_marks).encode() if path == b"/marks" else b'{"id":1}')

    def _answer(self, body: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
                % (len(body), body)
            )


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main())
