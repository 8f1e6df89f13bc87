"""Usage: threaded.py [SERVER]. A server with a thread for each client, or eight clients."""

import hashlib
import socket
import socketserver
import sys
import time
from concurrent.futures import ThreadPoolExecutor


class Digest(socketserver.StreamRequestHandler):
    def handle(self):
        digest = hashlib.sha256(self.rfile.read()).hexdigest()
        time.sleep(1)
        self.wfile.write(f"{digest} {socket.gethostbyaddr(self.client_address[0])[0]}".encode())


def ask(number):
    with socket.create_connection((sys.argv[1], 9000), timeout=30) as connection:
        connection.sendall(bytes([number]) * 10000)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile().read()


if len(sys.argv) == 1:
    socketserver.ThreadingTCPServer.request_queue_size = 16
    socketserver.ThreadingTCPServer(("", 9000), Digest).serve_forever()
with ThreadPoolExecutor(8) as pool:
    print("\n".join(pool.map(ask, range(8))))
