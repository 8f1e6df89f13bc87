"""The monitors talk in lines of JSON over TCP, with one request on each connection."""

import json
import socket
import socketserver
from collections.abc import Callable
from typing import Any

SERVER_PORT = 8060
SENSOR_PORT = 8061


def ask(host: str, port: int, request: list[Any], patience: float) -> Any:
    with socket.create_connection((host, port), patience) as connection:
        connection.sendall(json.dumps(request).encode() + b"\n")
        return json.loads(connection.makefile("rb").readline())


def serve(port: int, answer: Callable[[list[Any], socketserver.StreamRequestHandler], Any]) -> None:
    """Serves for ever. `answer` can read more from the handler."""

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            self.wfile.write(json.dumps(answer(json.loads(self.rfile.readline()), self)).encode() + b"\n")

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6
        allow_reuse_address = True
        daemon_threads = True

    with Server(("::", port), Handler) as server:
        while True:
            server.handle_request()
