"""The daemon against docs/protocol.md, through a client written from that page."""

import contextlib
import hashlib
import io
import socket
import struct

import numpy as np
import pytest
from daemons import KEY, NO_MEMORY, Daemon
from programs import BUILD, SANITIZED, THREAD_SANITIZED, TIMEOUT, noise, run
from wire import HELLO, Client, decode, encode, memfd

pytestmark = pytest.mark.quick

WIDTH, HEIGHT = 16, 8
PIXELS = [noise(WIDTH * HEIGHT * 4, seed=seed) for seed in range(3)]
OPEN = {"type": "open", "session": 1, "width": WIDTH, "height": HEIGHT}
NO_CUTS = {"scene_cut": 0}  # every frame of noise would be one
STATE = struct.Struct("<8s6I4f64sIf")
CONTROLS = {"style_index": 7, "local_tone": 0.5, "local_structure": 0.25, "skin_structure": 2}
CONTROLS |= {"intensity": 0.75, "auto_mask": True}
STORED = (2, 7, 0.5, 0.25, 2, 0.75)


@pytest.fixture(scope="module")
def models(weights):
    return {"default": {"path": str(weights("shallow"))}, "other": {"path": str(weights("tiny"))}}


@pytest.fixture(scope="module")
def daemon(models):
    with Daemon(models=models, tcp=True) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def reference(models):
    with Daemon(models=models, build=BUILD) as daemon:
        yield daemon


@contextlib.contextmanager
def opened(daemon, width=WIDTH, height=HEIGHT, **fields):
    with Client.unix(daemon.socket) as client:
        client.opened = client.open(1, width, height, **NO_CUTS, **fields)
        assert client.opened["type"] == "opened"
        yield client


@pytest.fixture
def client(reference):
    with opened(reference) as client:
        yield client


def picture(reply, reset=None):
    assert reply["type"] == "picture" and reset in (None, reply["reset"]), reply
    return reply.payload


def alone(client, pixels, **fields):
    return picture(client.frame(1, 0, pixels, reset=True, **fields))


def save(client):
    reply = client.request("save", session=1)
    assert reply == {"type": "state", "session": 1}
    return reply.payload


def stored_controls(client):
    fields = STATE.unpack_from(save(client))
    return fields[2] & 2, *fields[6:11]


def job(number):
    width, height = [(16, 8), (9, 21), (33, 5), (1, 1)][number % 4]
    controls = [{}, {"profile": "natural"}, CONTROLS][number % 3]
    return width, height, controls, [noise(width * height * 4, seed=2 * number + i) for i in range(2)]


@pytest.fixture(scope="module")
def solo_runs(reference):
    results = {}
    for number in range(32):
        width, height, controls, frames = job(number)
        with opened(reference, width, height) as client:
            results[number, 0] = picture(client.frame(1, 0, frames[0], controls=controls), "first-frame")
            results[number, 1] = picture(client.frame(1, 1, frames[1]), "none")
    assert len(set(results.values())) == 64
    return results


@pytest.mark.sanitized
@pytest.mark.parametrize("folder", [SANITIZED, THREAD_SANITIZED], ids=["address", "thread"])
def test_interleaved_sessions_give_the_bytes_of_their_solo_runs(start_daemon, models, solo_runs, folder):
    devices = {name: {"backend": "cpu", "threads": 1} for name in ("one", "two")}
    daemon = start_daemon(build=folder, models={"default": models["default"]}, devices=devices)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Client.unix(daemon.socket)) for _ in range(4)]
        for number in range(32):
            assert clients[number // 8].open(number % 8, *job(number)[:2], **NO_CUTS)["type"] == "opened"
        for index in range(2):
            for number in np.random.default_rng(index).permutation(32).tolist():
                _, _, controls, frames = job(number)
                changes = {} if index else {"controls": controls}
                clients[number // 8].send_frame(number % 8, index, frames[index], **changes)
        replies = [(i, client.receive()) for i, client in enumerate(clients) for _ in range(16)]
    assert {(8 * i + reply["session"], reply["index"]): picture(reply) for i, reply in replies} == solo_runs


def guide(channels, seed):
    return np.random.default_rng(seed).random((2, HEIGHT, WIDTH, channels), "f4")


GUIDES = {"motion": 4 * guide(2, 1) - 2, "depth": guide(1, 2), "mask": guide(3, 3), "confidence": guide(1, 4)}
PLANES = [[PIXELS[i], *(frames[i].tobytes() for frames in GUIDES.values())] for i in range(2)]


def guided(index, places=({},) * 5):
    fields = {"type": "frame", "session": 1, "index": index, **dict(zip(GUIDES, places[1:], strict=True))}
    fields["depth"] = {**fields["depth"], "mode": "closest-depth"}
    return {**fields, "colour": {"layout": "rgba", "planes": [places[0]]}}


REQUESTS = b"".join(encode(guided(i), b"".join(PLANES[i])) for i in range(2))
STREAM = encode(HELLO) + encode(OPEN) + REQUESTS


def pictures_of_stream(receive):
    assert [receive()["type"], receive()["type"]] == ["hello", "opened"]
    return [picture(receive(), reset) for reset in ("first-frame", "none")]


def stdio(models, folder=SANITIZED):
    return [folder / "nr-server", "--stdio", "--model", models["default"]["path"]]


@pytest.fixture(scope="module")
def piped(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guides")
    options = ["--raw", "rgba", "--size", f"{WIDTH}x{HEIGHT}", "--depth-mode", "closest-depth"]
    for name, frames in GUIDES.items():
        frames.tofile(folder / name)
        options += [f"--{name}", folder / name]
    output = run(*stdio(models, BUILD), *options, data=PIXELS[0] + PIXELS[1]).stdout
    return [output[: len(PIXELS[0])], output[len(PIXELS[0]) :]]


@pytest.mark.parametrize("split", [False, True], ids=["whole", "split"])
@pytest.mark.parametrize("transport", ["unix", "tls", "stdio"])
def test_every_transport_gives_the_bytes_of_raw_pipe_mode(daemon, models, piped, transport, split):
    places = {"unix": [daemon.socket], "tls": [daemon.port, KEY], "stdio": [stdio(models)]}
    generator = np.random.default_rng(5)
    cuts = {*range(1, 20), *generator.integers(1, len(STREAM), 300).tolist()} if split else set()
    cuts = [0, *sorted(cuts), len(STREAM)]
    with getattr(Client, transport)(*places[transport], hello=False) as client, opened(daemon) as other:
        for start, end in zip(cuts, cuts[1:], strict=False):
            client.write(STREAM[start:end])
            # A round trip through the daemon lets it see the pieces apart.
            assert other.request("status")["type"] == "status"
        assert pictures_of_stream(client.receive) == piped
    assert transport != "stdio" or client.process.returncode == 0


def test_stdio_takes_a_regular_file(models, piped, tmp_path):
    (tmp_path / "requests").write_bytes(STREAM)
    with open(tmp_path / "requests", "rb") as requests:
        output = io.BytesIO(run(*stdio(models), stdin=requests).stdout)
    assert pictures_of_stream(lambda: decode(output.read)) == piped and not output.read()


def test_a_client_that_shuts_its_sending_side_gets_every_reply(daemon, piped):
    with Client.unix(daemon.socket, hello=False) as client:
        client.write(STREAM)
        client.shut()
        assert pictures_of_stream(client.receive) == piped and client.receive() is None


def test_shared_memory_gives_the_same_bytes(daemon, piped):
    with opened(daemon) as client, memfd(bytes(5 * 4096)) as memory:
        assert client.request("attach", session=1, fd=memory) == {"type": "attached", "session": 1}
        places = [{"shared": True, "offset": 4096 * i + 1025} for i in range(5)]
        for index in range(2):
            for place, plane in zip(places, PLANES[index], strict=True):
                memory.seek(place["offset"])
                memory.write(plane)
            assert not picture(client.request(**guided(index, places), output={"shared": True, "offset": 3}))
            memory.seek(0)
            assert memory.read(1025) == (bytes(3) + piped[index]).ljust(1025, b"\0")


def test_zstd_gives_the_same_bytes(daemon, piped):
    with opened(daemon) as client:
        for index in range(2):
            packed = [run("zstd", data=plane).stdout for plane in PLANES[index]]
            fields = guided(index, [{"zstd": len(plane)} for plane in packed])
            reply = client.request(**fields, payload=b"".join(packed), output={"zstd": True})
            assert reply["zstd"] and run("zstd", "-d", data=picture(reply)).stdout == piped[index]


def test_only_a_unix_socket_offers_shared_memory(daemon, models):
    with Client.unix(daemon.socket) as unix, Client.tls(daemon.port, KEY) as tls:
        assert unix.hello["shared_memory"] and not tls.hello["shared_memory"]
    with Client.stdio(stdio(models)) as pipes:
        assert not pipes.hello["shared_memory"]


@pytest.mark.parametrize("layout", ["rgb", "rgba"])
@pytest.mark.parametrize(
    ("sample", "bits", "largest"), [("u8", {}, 255), ("u16", {}, 65535), ("u16", {"bits": 10}, 1023)]
)
def test_integers_render_as_their_floats_do(client, layout, sample, bits, largest):
    dtype = "u1" if sample == "u8" else "<u2"
    data = noise(WIDTH * HEIGHT * len(layout), largest.bit_length())
    pixels = np.frombuffer(data, dtype).reshape(-1, len(layout))
    floats = pixels.astype("<f4") * (np.float32(1) / np.float32(largest))
    expected = np.frombuffer(alone(client, floats, colour={"layout": layout, "sample": "f32"}), "<f4")
    output = np.frombuffer(alone(client, data, colour={"layout": layout, "sample": sample, **bits}), dtype)
    assert np.abs(output - expected.astype(float) * largest).max() <= 0.51 and output.tobytes() != data
    assert (output.reshape(pixels.shape)[:, 3:] == pixels[:, 3:]).all()


@pytest.mark.parametrize("layout", ["rgb", "rgba"])
def test_halves_render_as_their_floats_do(client, layout):
    halves = guide(len(layout), 0)[0].astype("<f2")
    floats = alone(client, halves.astype("<f4"), colour={"layout": layout, "sample": "f32"})
    output = alone(client, halves, colour={"layout": layout, "sample": "f16"})
    assert output == np.frombuffer(floats, "<f4").astype("<f2").tobytes() != halves.tobytes()


@pytest.mark.parametrize(
    ("subsampling", "chroma"), [("444", 63), ("422", 35), ("420", 20), ("411", 21), ("440", 36), ("410", 12)]
)
def test_planar_pictures_round_their_chroma_up_and_keep_their_alpha(reference, subsampling, chroma):
    colour, data = {"layout": "yuv", "subsampling": subsampling}, noise(63 + 2 * chroma)
    with opened(reference, 9, 7) as client:
        output = alone(client, data, colour=colour)
        assert len(output) == len(data) and output != data
        assert alone(client, data + noise(63), colour={**colour, "layout": "yuva"}) == output + noise(63)
        assert alone(client, data, colour=colour, controls={"intensity": 0}) == data


def test_yuv_gives_the_bytes_of_y4m_pipe_mode(client, models):
    data, colour = noise(192), {"layout": "yuv", "subsampling": "420", "siting": "centre", "matrix": "bt601"}
    output = run(*stdio(models, BUILD), data=b"YUV4MPEG2 W16 H8 F25:1 C420jpeg\nFRAME\n" + data).stdout
    assert alone(client, data, colour=colour) == output[-192:] != data


def test_planes_may_have_strides_offsets_and_rectangles(daemon, piped):
    with opened(daemon) as client:
        for index in range(2):
            payload, places = b"", []
            for plane in reversed(PLANES[index]):
                pixels = np.frombuffer(plane, "u1").reshape(HEIGHT, WIDTH, -1)
                rows = np.pad(pixels, [(2, 1), (3, 1), (0, 0)], constant_values=77).reshape(HEIGHT + 3, -1)
                places.insert(0, {"offset": len(payload) + 5, "stride": rows.shape[1] + 7})
                payload += bytes(5) + np.pad(rows, [(0, 0), (0, 7)], constant_values=77).tobytes()
            fields = guided(index, places)
            for name in ["colour", *GUIDES]:
                fields[name] |= {"width": WIDTH + 4, "height": HEIGHT + 3, "rect": [3, 2, WIDTH, HEIGHT]}
            assert picture(client.request(**fields, payload=payload)) == piped[index]


def test_controls_stay_until_a_profile_resets_them(client):
    standard = alone(client, PIXELS[0])
    assert alone(client, PIXELS[0], controls=CONTROLS) == alone(client, PIXELS[0]) != standard
    alone(client, PIXELS[0], controls={"intensity": 2})
    assert stored_controls(client) == (*STORED[:-1], 2)
    alone(client, PIXELS[0], controls={"local_tone": 3, "profile": "cinematic"})
    assert stored_controls(client) == (0, 2, 3, 1, -1, 1)
    assert alone(client, PIXELS[0], controls={"profile": "standard"}) == standard


def test_a_failed_frame_changes_neither_controls_nor_history(start_daemon):
    with opened(start_daemon(mock=True)) as client:
        alone(client, PIXELS[0], controls=CONTROLS)
        before = save(client)
        assert client.frame(1, 1, b"short", controls={"profile": "neutral"})["code"] == "bad-request"
        assert client.frame(1, 1, PIXELS[1], controls=NO_MEMORY, reset=True)["code"] == "no-memory"
        assert save(client) == before and picture(client.frame(1, 1, PIXELS[1]), "none")


def test_a_picture_says_why_its_history_was_dropped(client):
    steps = [(5, False), (6, False), (6, False), (7, True), (8, False), (10, False)]
    replies = [client.frame(1, index, PIXELS[index % 3], reset=reset) for index, reset in steps]
    reasons = ["first-frame", "none", "index", "requested", "none", "index"]
    assert [reply["reset"] for reply in replies] == reasons
    assert replies[1].payload != replies[2].payload == picture(client.frame(1, 6, PIXELS[0], reset=True))


def test_a_restored_session_goes_on_with_the_same_bytes(client, reference, daemon):
    alone(client, PIXELS[0], controls=CONTROLS)
    state = save(client)
    expected = picture(client.frame(1, 1, PIXELS[1]), "none")
    for target in (reference, daemon):
        with opened(target) as other:
            assert other.request("restore", state, session=1) == {"type": "restored", "session": 1}
            assert save(other) == state and picture(other.frame(1, 1, PIXELS[1]), "none") == expected


def test_a_state_has_the_documented_layout(client):
    model, empty = client.opened["model_sha256"].encode(), save(client)
    assert empty[:-32] == STATE.pack(b"NRSTATE", 1, 0, 16, 8, 0, 0, 1, 1, -1, 1, model, 1, 1) + bytes(
        16 * 8 * 12
    )
    output = np.frombuffer(picture(client.frame(1, 41, PIXELS[0])), "u1").reshape(-1, 4)
    memory = save(client)[STATE.size : -32]
    history = np.frombuffer(memory[: 16 * 8 * 8], "<f2").reshape(-1, 4).astype(float)
    remembered = memory[16 * 8 * 8 :]
    assert all(remembered[channel::4] == PIXELS[0][channel::4] for channel in range(3))
    assert np.abs(255 * history - output)[:, :3].max() < 0.7 and (history[:, 3] == 1).all()
    picture(client.frame(1, 42, PIXELS[1], controls=CONTROLS))
    state = save(client)
    assert STATE.unpack_from(state) == (b"NRSTATE\0", 1, 3, WIDTH, HEIGHT, 42, *STORED[1:], model, 1, 1)
    assert state == signed(state[:-32])
    assert client.request("restore", empty, session=1)["type"] == "restored"
    assert picture(client.frame(1, 1, PIXELS[0]), "first-frame")


def signed(body):
    return body + hashlib.sha256(body).digest()


def test_a_state_that_is_refused_changes_nothing(client, reference, daemon):
    alone(client, PIXELS[1])
    good = save(client)
    with opened(reference, HEIGHT, WIDTH) as turned, opened(reference, model="other") as other:
        states = {"other size": save(turned), "other model": save(other)}
    states |= {f"cut at {end}": good[:end] for end in (0, 8, 119, 120, -32, -1)}
    states |= {f"damaged at {i}": good[:i] + bytes([good[i] ^ 1]) + good[i + 1 :] for i in (0, 24, 200, -2)}
    states |= {"short": signed(good[:-40]), "long": signed(good[:-32] + bytes(8))}
    states["future version"] = signed(good[:8] + struct.pack("<I", 3) + good[12:-32])
    states["wild control"] = signed(good[:32] + struct.pack("<f", float("nan")) + good[36:-32])
    states["no passes"] = signed(good[:112] + bytes(4) + good[116:-32])
    with opened(daemon) as target:
        alone(target, PIXELS[0], controls=CONTROLS)
        before = save(target)
        codes = {name: target.request("restore", bad, session=1).get("code") for name, bad in states.items()}
        assert save(target) == before
    assert codes == dict.fromkeys(states, "bad-request")


def test_tcp_refuses_a_wrong_key_no_key_and_plain_text(start_daemon):
    daemon = start_daemon(mock=True, tcp=True)
    for key in ("5f" * 32, None):
        with Client.tls(daemon.port, key, hello=False) as client:
            with contextlib.suppress(BrokenPipeError):
                client.send(**HELLO)
            assert client.receive() is None and client.process.wait(TIMEOUT) != 0
    plain = socket.create_connection(("127.0.0.1", daemon.port))
    with Client(plain, plain) as client:
        client.send(**HELLO)
        assert b"NRMS" not in client.read(4096)
    with Client.tls(daemon.port, KEY) as client:
        assert client.open(1, WIDTH, HEIGHT)["type"] == "opened" and alone(client, PIXELS[0]) == PIXELS[0]
