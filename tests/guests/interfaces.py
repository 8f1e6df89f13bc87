"""Prints what MPI libraries ask of eth0, through an Internet socket."""

import array
import fcntl
import socket
import struct

SIOCGIFCONF, SIOCGIFFLAGS, SIOCGIFNETMASK, SIOCGIFMTU = 0x8912, 0x8913, 0x891B, 0x8921
SIOCGIFHWADDR, SIOCGIFINDEX, SIOCETHTOOL = 0x8927, 0x8933, 0x8946
own = socket.socket()


def ask(request, argument=0):
    return fcntl.ioctl(own, request, struct.pack("16sP16x", b"eth0", argument))[16:]


room = array.array("B", bytes(400))
(size,) = struct.unpack_from(
    "i", fcntl.ioctl(own, SIOCGIFCONF, struct.pack("iP", 400, room.buffer_info()[0]))
)
for name, address in struct.iter_unpack("16s4x4s16x", room[:size]):
    print(name.rstrip(b"\0").decode(), socket.inet_ntoa(address))
print(socket.inet_ntoa(ask(SIOCGIFNETMASK)[4:8]), ask(SIOCGIFHWADDR)[2:8].hex())
print(*(struct.unpack_from("h", ask(request))[0] for request in (SIOCGIFMTU, SIOCGIFINDEX, SIOCGIFFLAGS)))
link = array.array("H", [1] + [0] * 21)
ask(SIOCETHTOOL, link.buffer_info()[0])
print(link[6])
