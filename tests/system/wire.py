"""A client written from docs/protocol.md alone, which shares no code with the server."""

import json
import os
import select
import socket
import struct
import subprocess
from fcntl import F_ADD_SEALS, F_SEAL_SHRINK, fcntl

from programs import TIMEOUT

HEADER = struct.Struct("<4sIQ")
HELLO = {"type": "hello", "version": 1}


def header(text_length, payload_length):
    return HEADER.pack(b"NRMS", text_length, payload_length)


def encode_text(text, payload=b""):
    return header(len(text), len(payload)) + text + payload


def encode(fields, payload=b""):
    return encode_text(json.dumps(fields).encode(), bytes(payload))


class Reply(dict):
    payload = b""


def decode(read):
    """The next message from `read(count)`, or None if the stream ends before it."""
    start = read(HEADER.size)
    if not start:
        return None
    assert len(start) == HEADER.size, "the stream ends inside a header"
    magic, text_length, payload_length = HEADER.unpack(start)
    assert magic == b"NRMS"
    body = read(text_length + payload_length)
    assert len(body) == text_length + payload_length, "the stream ends inside a message"
    reply = Reply(json.loads(body[:text_length].decode()))
    reply.payload = body[text_length:]
    return reply


def memfd(data, seals=F_SEAL_SHRINK):
    """An unbuffered file in memory that holds `data`."""
    descriptor = os.memfd_create("frames", os.MFD_ALLOW_SEALING)
    os.write(descriptor, data)
    fcntl(descriptor, F_ADD_SEALS, seals)
    return open(descriptor, "r+b", buffering=0)


def wait_for(descriptor, event):
    poller = select.poll()
    poller.register(descriptor, event)
    assert poller.poll(1000 * TIMEOUT), "the server is silent"


class Client:
    """One connection, over `socket` or the pipes of `process`. `hello` is the server's greeting."""

    socket = process = hello = None
    tunnel = False

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        os.set_blocking(writer.fileno(), False)

    @classmethod
    def unix(cls, path, hello=True):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(path))
        connection.settimeout(TIMEOUT)
        client = cls(connection, connection)
        client.socket = connection
        return client.greet() if hello else client

    @classmethod
    def tls(cls, port, key_hex, hello=True):
        """With `key_hex` None it offers no key."""
        key = ["-psk_identity", "nr-server", "-psk", key_hex] if key_hex else []
        command = ["openssl", "s_client", "-quiet", "-connect", f"127.0.0.1:{port}", *key]
        client = cls.stdio(command, hello=False, stderr=subprocess.DEVNULL)
        client.tunnel = True
        return client.greet() if hello else client

    @classmethod
    def stdio(cls, command, hello=True, **options):
        words = [str(word) for word in command]
        process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options)
        client = cls(process.stdout, process.stdin)
        client.process = process
        return client.greet() if hello else client

    def greet(self):
        try:
            self.hello = self.request(**HELLO)
            assert self.hello and self.hello["type"] == "hello", self.hello
        except BaseException:
            self.close()
            raise
        return self

    def write(self, data):
        rest = memoryview(data)
        while rest:
            wait_for(self.writer, select.POLLOUT)
            rest = rest[os.write(self.writer.fileno(), rest) :]

    def read(self, count):
        data = bytearray()
        while len(data) < count:
            wait_for(self.reader, select.POLLIN)
            try:
                part = os.read(self.reader.fileno(), min(count - len(data), 1 << 20))
            except ConnectionResetError:
                break
            if not part:
                break
            data += part
        return bytes(data)

    def send(self, type, payload=b"", fd=None, **fields):
        data = encode({"type": type, **fields}, payload)
        if fd is not None:
            data = data[socket.send_fds(self.socket, [data], [fd if isinstance(fd, int) else fd.fileno()]) :]
        self.write(data)

    def receive(self):
        return decode(self.read)

    def request(self, type, payload=b"", **fields):
        self.send(type, payload, **fields)
        return self.receive()

    def open(self, session, width, height, **fields):
        return self.request("open", session=session, width=width, height=height, **fields)

    def send_frame(self, session, index, pixels, **fields):
        self.send("frame", pixels, session=session, index=index, **{"colour": {"layout": "rgba"}, **fields})

    def frame(self, session, index, pixels, **fields):
        self.send_frame(session, index, pixels, **fields)
        return self.receive()

    def shut(self):
        """Shuts the sending side. Not for TLS."""
        if self.socket:
            self.socket.shutdown(socket.SHUT_WR)
        else:
            self.writer.close()

    def close(self):
        """A server on pipes is left to end by itself, so that `process.returncode` is its own."""
        self.writer.close()
        if self.process:
            try:
                if not self.tunnel and self.process.returncode is None:
                    while self.read(1 << 20):
                        pass
                    self.process.wait(TIMEOUT)
            finally:
                self.process.kill()
                self.process.wait()
        self.reader.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
