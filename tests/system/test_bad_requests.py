"""Wrong requests get the error that docs/protocol.md names, and harm no other session."""

import contextlib
import io
import json
import os
from fcntl import F_SEAL_GROW, F_SEAL_SHRINK, F_SEAL_WRITE

import pytest
from daemons import Daemon
from programs import SANITIZED, noise, run
from wire import HELLO, Client, encode, encode_text, header, memfd

pytestmark = pytest.mark.quick

PIXELS = noise(16 * 8 * 4)
LIMITS = {"max_text_bytes": 16384, "max_connection_bytes": 1 << 24, "max_shared_bytes": 1 << 20}
LIMITS["max_pixels"] = 1 << 20
FRAME = {"type": "frame", "session": 1, "index": 1, "colour": {"layout": "rgba"}}
OPEN = {"type": "open", "session": 3, "width": 16, "height": 8}
HUGE = [2**31, 2**32 - 1, 2**32, 2**53, 2**61, 2**63 - 1, 2**63, 2**64 - 512, 2**64 - 1, 2**64, 1e300]


def short(value):
    return (json.dumps(value) if isinstance(value, dict) else ascii(value))[:70]


@pytest.fixture(scope="module")
def daemon():
    with Daemon(mock=True, limits=LIMITS) as daemon:
        yield daemon


@contextlib.contextmanager
def connect(daemon):
    """Sessions 1 and 2 have rendered frame 0."""
    with Client.unix(daemon.socket) as client:
        for session in (1, 2):
            assert client.open(session, 16, 8)["type"] == "opened"
            assert client.frame(session, 0, PIXELS)["reset"] == "first-frame"
        yield client


def assert_unharmed(client):
    for session in (1, 2):
        reply = client.frame(session, 1, PIXELS)
        assert (reply.get("reset"), reply["session"], reply.payload) == ("none", session, PIXELS), reply


@pytest.fixture(autouse=True)
def bystander(daemon):
    with connect(daemon) as client:
        yield
        assert_unharmed(client)


@pytest.fixture
def client(daemon):
    with connect(daemon) as client:
        yield client
        assert_unharmed(client)


def assert_error(reply, *codes, **members):
    assert reply["type"] == "error" and reply["code"] in codes and reply["message"], reply
    assert not reply.payload
    members = {"ends": None, **members}
    assert {name: reply.get(name) for name in members} == members, reply


def plane(**place):
    return {"colour": {"layout": "rgba", "planes": [place]}}


@pytest.mark.parametrize(
    ("data", "code", "limit"),
    [
        (header(16385, 0), "too-large", "max_text_bytes"),
        (header(2**32 - 1, 0), "too-large", "max_text_bytes"),
        (header(2, 2**24 + 1) + b"{}", "too-large", "max_connection_bytes"),
        (header(2, 2**63) + b"{}", "too-large", "max_connection_bytes"),
        (header(2, 2**64 - 1) + b"{}", "too-large", "max_connection_bytes"),
        (b"NRMs" + encode(FRAME, PIXELS)[4:], "bad-framing", None),
        *[(encode(FRAME, PIXELS)[:end], "bad-framing", None) for end in (1, 15, 16, 30, -512, -1)],
    ],
    ids=short,
)
def test_broken_framing_ends_the_connection_after_the_replies_that_are_due(daemon, data, code, limit):
    with connect(daemon) as client:
        client.write(encode(FRAME, PIXELS) + encode({"type": "close", "session": 1}) + data)
        client.shut()
        assert [client.receive()["type"], client.receive()["type"]] == ["picture", "closed"]
        assert_error(client.receive(), code, ends="connection", limit=limit, session=None, index=None)
        assert client.receive() is None


def test_stdio_ends_with_status_1_after_a_fault():
    with Client.stdio([SANITIZED / "tests/nr-server-mock", "--stdio"]) as client:
        client.write(bytes(16))
        assert_error(client.receive(), "bad-framing", ends="connection")
    assert client.process.returncode == 1


@pytest.mark.parametrize(
    "text",
    [
        *[b"", b" ", b"{", b"{}", b"[]", b"null", b"1", b'"status"', b'[{"type": "status"}]', b"\0" * 9],
        *[b'{"type": 1}', b'{"type": "dance"}', b'{"type": "picture"}', b"{'type': 'status'}"],
        *[b'{"type": "status"} x', b'{"type": "status"}\0', b'{"type": "status",}', b'{"type": "status'],
        b'{"type": "status"} // a comment',
        b'{"type": "status\\u0000"}',
        b'{"type": "status", "type": "status"}',
        b'{"type": "close", "session": 1, "session": 2}',
        b'{"type": "close", "session": 01}',
        b'{"type": "close", "session": NaN}',
        b'{"type": "close", "session": 1e999}',
        b'{"type": "close", "session": 1, "force": true}',
        b'{"type": "status", "verbose": true}',
        b'{"type": "hello", "version": 1}',
        b"[" * 16000,
        b'{"a":' * 2500 + b"1" + b"}" * 2500,
        b'{"type": "\xff\xfe"}',
        b'{"type": "status", "\xc3": 1}',
        b'{"type": "status", "' + "é".encode() * 4000 + b'": 1}',
        b'{"type": "status", "a' + "é".encode() * 4000 + b'": 1}',
        *[
            json.dumps(OPEN).encode()[:-1] + b', "model": "' + name + b'"}'
            for name in (b"\xff", b"\xc0\xaf", b"\xed\xa0\x80", b"a\nb", b"\\x")
        ],
    ],
    ids=short,
)
def test_bad_text_fails_one_request(client, text):
    client.write(encode_text(text))
    assert_error(client.receive(), "bad-request")


@pytest.mark.parametrize(
    "fields",
    [
        *[{"colur": {}}, {"reset": 1}, {"jitter": [1]}, {"jitter": [1, "2"]}, {"colour": None}],
        *[{"history_rect": rect} for rect in ([0, 0, 17, 8], [0, 0, 0, 0], [-1, 0, 4, 4])],
        *[{"controls": {name: 256}} for name in ("style_index", "local_tone", "auto_mask", "profile", "x")],
        *[{"controls": {"intensity": -16.5}}, {"controls": {"style_index": 1.5}}, {"controls": []}],
        {"colour": {}},
        *[
            {"colour": {"layout": "rgba", **members}}
            for members in (
                *[{"layout": "argb"}, {"sample": "u32"}, {"bits": 10}, {"x": 1}, {"planes": [{}, {}]}],
                *[{"layout": "grey", "sample": "f32"}, {"width": 8, "height": 16}, {"planes": []}],
                *[{"rect": [1, 0, 16, 8]}, {"rect": [0, 0, 0, 8]}, {"rect": [2**32 - 1, 0, 2, 8]}],
            )
        ],
        *[plane(stride=63), plane(stride=-64), plane(offset=-1), plane(offset=1), plane(x=1)],
        plane(shared=True, offset=0),
        *[{"motion": {"offset": 0, "sample": "u8", "channels": count}} for count in (0, 1, 5)],
        *[{"depth": {"offset": 0, "units": "uv"}}, {"depth": {"offset": 0, "width": 0}}],
        *[{"output": {"shared": True, "offset": 0}}, {"output": {"x": 1}}],
    ],
    ids=short,
)
def test_a_wrong_member_fails_one_frame(client, fields):
    assert_error(client.frame(1, 1, PIXELS, **fields), "bad-request", session=1, index=1)


@pytest.mark.parametrize("value", HUGE)
def test_numbers_that_could_overflow_are_refused(client, value):
    for fields in (
        *[plane(stride=value), plane(offset=value), plane(zstd=value), plane(zstd=512, stride=value)],
        *[{"mask": {"width": value, "height": value}}, {"motion": {"channels": value}}],
        *[{"depth": {"offset": 0, "rect": [value, 0, value, 1]}}, {"history_rect": [0, value, 1, value]}],
    ):
        assert_error(client.frame(1, 1, PIXELS, **fields), "bad-request", "too-large", session=1, index=1)
    assert_error(client.open(3, value, value), "bad-request", session=3)


@pytest.mark.parametrize("value", [-1, 2**32, 2**32 + 1, 1.5, "1", None, True])
def test_sessions_and_indices_are_32_bit_integers(client, value):
    assert_error(client.frame(value, 1, PIXELS), "bad-request")
    assert_error(client.frame(1, value, PIXELS), "bad-request", session=1)
    assert_error(client.open(value, 16, 8), "bad-request")


@pytest.mark.parametrize("size", [0, 1, 511, 513, 1 << 20])
def test_a_payload_of_the_wrong_size_is_skipped(client, size):
    assert_error(client.frame(1, 1, bytes(size)), "bad-request", session=1, index=1)


@pytest.mark.parametrize(
    "fields", [OPEN, {"type": "status"}, *[{"type": t, "session": 1} for t in ("save", "close")]], ids=short
)
def test_other_requests_take_no_payload(client, fields):
    assert_error(client.request(**fields, payload=encode(FRAME, PIXELS)), "bad-request")


def test_zstd_data_must_give_exactly_the_plane(client):
    def pack(data, sized):
        return run("zstd", *[f"--stream-size={len(data)}"] * sized, data=data).stdout

    good = pack(PIXELS, True)
    wrong = [PIXELS[:-1], PIXELS + b"x", b"", bytes(1 << 26)]
    damaged = [good[:-1], good[:20], good + b"x", good + good, PIXELS, good[:99] + bytes(8) + good[107:]]
    for data in [pack(data, sized) for data in wrong for sized in (False, True)] + damaged:
        assert_error(client.frame(1, 1, data, **plane(zstd=len(data))), "bad-request", session=1, index=1)
    for length in (0, len(good) - 1, len(good) + 1):
        assert_error(client.frame(1, 1, good, **plane(zstd=length)), "bad-request", session=1, index=1)


def test_a_compressed_plane_counts_at_its_full_size(client):
    data = run("zstd", data=bytes(4096 * 4096 * 4)).stdout
    reply = client.frame(1, 1, PIXELS + data, depth={"width": 4096, "height": 4096, "zstd": len(data)})
    assert_error(reply, "too-large", limit="max_connection_bytes", session=1, index=1)


def test_only_a_sealed_writable_memfd_is_attached(client, daemon, tmp_path):
    (tmp_path / "file").write_bytes(bytes(4096))
    before = daemon.descriptors()
    with contextlib.ExitStack() as stack:
        keep = stack.enter_context
        good = keep(memfd(bytes(4096)))
        for descriptor in (
            None,
            keep(memfd(b"")),
            *[keep(memfd(bytes(4096), seals)) for seals in (0, F_SEAL_GROW, F_SEAL_SHRINK | F_SEAL_WRITE)],
            keep(io.FileIO(f"/proc/self/fd/{good.fileno()}", "r")),
            keep(io.FileIO(tmp_path / "file", "r+")),
            *[keep(io.FileIO(end, mode)) for end, mode in zip(os.pipe(), "rw", strict=True)],
        ):
            assert_error(client.request("attach", session=1, fd=descriptor), "bad-request", session=1)
        large = keep(memfd(bytes(2**20 + 1)))
        assert_error(client.request("attach", session=1, fd=large), "too-large", limit="max_shared_bytes")
        assert_error(client.request("attach", session=9, fd=good), "not-found", session=9)
        assert client.request("attach", session=1, fd=good)["type"] == "attached"
        assert_error(client.request("attach", session=1, fd=good), "bad-request", session=1)
    assert daemon.descriptors() <= before + 1


def test_shared_planes_must_lie_inside_the_memory(client):
    with memfd(PIXELS + bytes(511)) as memory:
        assert client.request("attach", session=1, fd=memory)["type"] == "attached"
        for fields in (
            *[plane(shared=True, offset=offset) for offset in (512, *HUGE)],
            *[plane(shared=True), plane(shared=True, offset=0, stride=128)],
            plane(shared=True, offset=0, zstd=512),
            *[
                {**plane(shared=True, offset=0), "output": {"shared": True, "offset": offset}}
                for offset in (512, *HUGE)
            ],
        ):
            assert_error(client.frame(1, 1, b"", **fields), "bad-request", session=1, index=1)
        assert_error(client.frame(2, 1, b"", **plane(shared=True, offset=0)), "bad-request", session=2)
        memory.seek(0)
        assert memory.read() == PIXELS + bytes(511)


@pytest.mark.parametrize("offset", [1, 512, 1023])
def test_a_shared_output_must_not_overlap_the_planes(client, offset):
    with memfd(PIXELS * 3) as memory:
        assert client.request("attach", session=1, fd=memory)["type"] == "attached"
        fields = {**plane(shared=True, offset=512), "output": {"shared": True, "offset": offset}}
        assert_error(client.frame(1, 1, b"", **fields), "bad-request", session=1, index=1)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        *[(encode(fields), "bad-request") for fields in (OPEN, {"type": "status"}, {"type": "hello"})],
        (encode(FRAME, PIXELS), "bad-request"),
        (encode(HELLO, b"x"), "bad-request"),
        (encode_text(b"{"), "bad-request"),
        (encode({**HELLO, "version": 0}), "version"),
        (encode_text(json.dumps(HELLO).encode().ljust(1025)), "too-large"),
        (b"GET / HTTP/1.1\r\n\r\n", "bad-framing"),
    ],
    ids=short,
)
def test_anything_but_a_good_hello_closes_the_connection(daemon, data, code):
    with Client.unix(daemon.socket, hello=False) as client:
        client.write(data + encode(HELLO))
        reply = client.receive()
        assert (reply["type"], reply["code"]) == ("error", code) and client.receive() is None


def test_a_newer_hello_is_no_fault(daemon):
    with Client.unix(daemon.socket, hello=False) as client:
        client.write(encode_text(json.dumps({**HELLO, "version": 99, "later": [1]}).encode().ljust(1024)))
        assert client.receive()["version"] == 1


@pytest.mark.parametrize("type", ["save", "restore", "close"])
def test_unknown_and_closed_sessions_are_not_found(client, type):
    assert_error(client.request(type, session=3), "not-found", session=3)
    assert client.open(3, 16, 8)["type"] == "opened"
    assert client.request("close", session=3) == {"type": "closed", "session": 3}
    assert_error(client.request(type, session=3), "not-found", session=3)
    assert_error(client.frame(3, 7, PIXELS), "not-found", session=3, index=7)


def test_a_refused_open_makes_no_session(client, weights):
    for fields in ({"width": 0}, {"height": 8193}, {"class": "vip"}, {"late_ms": -1}, {"session": 1}):
        assert_error(client.request(**OPEN | fields), "bad-request")
    assert_error(client.open(3, 8192, 8192), "too-large", limit="max_pixels", session=3)
    for name in (str(weights("tiny")), "../default", "builtin"):
        assert_error(client.open(3, 16, 8, model=name), "not-found", session=3)
        assert_error(client.open(3, 16, 8, device=name), "not-found", session=3)
    assert client.request(**OPEN)["type"] == "opened"


def test_errors_keep_their_place_among_a_sessions_replies(client):
    assert client.request(**OPEN)["type"] == "opened"
    frame = {**FRAME, "session": 3}
    steps = [
        (encode({**frame, "index": 0}, PIXELS), "picture"),
        (encode({**frame, "x": 1}, PIXELS), "bad-request"),
        (encode({**frame, "index": -1}, PIXELS), "bad-request"),
        (encode(frame, PIXELS), "picture"),
        (encode({"type": "attach", "session": 3}), "bad-request"),
        (encode({"type": "save", "session": 3, "x": 1}), "bad-request"),
        (encode({"type": "restore", "session": 3}, b"x"), "bad-request"),
        (encode({**frame, **plane(zstd=512)}, PIXELS), "bad-request"),
        (encode({**frame, "index": 2}, PIXELS), "picture"),
        (encode({"type": "close", "session": 3, "x": 1}), "bad-request"),
        (encode({"type": "close", "session": 3}), "closed"),
    ]
    client.write(b"".join(data for data, _ in steps))
    replies = [client.receive() for _ in steps]
    assert [reply.get("code", reply["type"]) for reply in replies] == [answer for _, answer in steps]
    assert [reply["reset"] for reply in replies if "reset" in reply] == ["first-frame", "none", "none"]


def test_a_request_behind_a_close_is_answered_after_it(client):
    assert client.request(**OPEN)["type"] == "opened"
    requests = [encode({**FRAME, "session": 3}, PIXELS), encode({"type": "close", "session": 3})]
    client.write(b"".join(requests) + requests[0])
    replies = [client.receive() for _ in range(3)]
    assert [reply.get("code", reply["type"]) for reply in replies] == ["picture", "closed", "not-found"]


def test_a_name_does_not_end_at_a_zero(client):
    assert_error(client.open(3, 16, 8, model="default\0x"), "bad-request", "not-found")
