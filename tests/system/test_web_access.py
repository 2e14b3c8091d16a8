"""nr-client web is closed by default: its token, other sites, names, options and limits."""

import os
import re
import shlex
import socket
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pytest
from daemons import wait_until
from programs import BUILD, ROOT, only_line, run, small_video
from webs import MOCK, Web

ID = "0123456789abcdef"
CLIP = small_video(2)


@pytest.fixture(scope="module")
def web(build, tmp_path_factory):
    with Web(tmp_path_factory.mktemp("web"), build=build.folder, env=MOCK) as started:
        yield started


def routes():
    """All that the program has, which must be all that the manual lists."""
    own = re.findall(r'\{"([A-Z]+)", "(/api/\S+)",', (ROOT / "clients/web/routes.c").read_text())
    listed = re.findall(r"^\| `([A-Z]+) (/api/[\w/]+)", (ROOT / "docs/web.md").read_text(), re.M)
    assert sorted((method, path.replace("*", "ID")) for method, path in own) == sorted(listed)
    pages = [("GET", "/"), ("GET", "/page/x/main.js"), ("GET", "/nothing"), ("OPTIONS", "/api/jobs")]
    return [(method, path.replace("*", ID)) for method, path in own] + pages


def test_every_route_needs_the_token(web):
    near = web.token[:-1] + ("1" if web.token[-1] == "0" else "0")
    for method, path in routes():
        for wrong in (None, "Bearer ", f"Bearer {near}", f"Bearer {web.token}0", f"Basic {web.token}"):
            reply = web.request(method, path, status=401, Authorization=wrong)
            assert web.token.encode() not in reply.body and reply.getheader("WWW-Authenticate") == "Bearer"
        web.request(method, f"{path}?token={near}", status=401, Authorization=None)
    web.request("GET", f"/api/jobs?token={web.token}", Authorization=None)


def test_other_sites_are_refused_even_with_the_token(web):
    for method, path in routes():
        web.request(method, path, status=403, Origin="http://other.invalid")
        web.request(method, path, status=403, Host=f"other.invalid:{web.port}")
    for host in ("127.0.0.1.other.invalid", "localhost.other.invalid:80", "0.0.0.0", "a@127.0.0.1", ""):
        web.request("GET", "/api/jobs", status=403, Host=host, Origin=f"http://{host}")
    for origin in ("null", f"http://127.0.0.1:{web.port + 1}", f"https://{web.host}", f"http://{web.host}0"):
        web.request("GET", "/api/jobs", status=403, Origin=origin)
    # As through a tunnel from another port.
    web.request("GET", "/api/jobs", Host="localhost:8000", Origin="http://localhost:8000")


def test_the_page_and_all_its_parts_come_from_the_program(web):
    reply = web.request("GET", f"/?token={web.token}", Authorization=None)
    assert "default-src 'none'" in reply.getheader("Content-Security-Policy")
    assert reply.getheader("Referrer-Policy") == "no-referrer" and not reply.getheader("Set-Cookie")
    links = re.findall(r'(?:src|href)="(.*?)"', reply.body.decode())
    assert links and all(link.startswith(f"/page/{web.token}/") for link in links)
    for part in (ROOT / "clients/web/page").iterdir():
        served = web.request("GET", f"/page/{web.token}/{part.name}", Authorization=None).body
        assert served == part.read_bytes().replace(b"@TOKEN@", web.token.encode())


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("filter=movie=a.mp4", "no option 'filter'"),
        ("mask=mask.png", "no option 'mask'"),
        ("model=builtin", "no option 'model'"),
        ("server=private", "no option 'server'"),
        ("encoder-option=crf=1", "no option"),
        ("motion=motion.f32", "auto|zero"),
        ("extension=../mp4", "one of mp4"),
        ("encoder=libx264%20-y", "one of libx264"),
        ("start=1%3Bx", "a number"),
        ("intensity=0,5", "a number"),
        ("passes=9", "from 1 to 8"),
        ("intensity=1%00x", "zero byte"),
        ("name=", "no name"),
        (f"name={'x' * 256}", "over 255 bytes"),
    ],
)
def test_no_option_takes_a_path_or_free_text(web, query, words):
    named = "" if query.startswith("name=") else "name=a.y4m&"
    assert words in web.error("POST", f"/api/jobs?{named}{query}", CLIP, status=400)


@pytest.mark.parametrize(
    "name", ["../../up.y4m", "-i $(x) 'a' \\ \"b\";#%d.y4m", "<b>é</b>\r\nX-Header: 1.y4m"]
)
def test_a_name_stays_text(web, name):
    job = web.json("POST", f"/api/jobs?name={quote(name, safe='')}&intensity=0.50", CLIP, status=201)
    shown = name.replace("\r\n", "??")
    done = web.finish(job)
    reply = web.request("GET", f"/api/jobs/{job['id']}/output")
    plain, coded = re.fullmatch(
        r"attachment; filename=\"([\w .-]+)\"; filename\*=UTF-8''([\w%.-]+)",
        reply.getheader("Content-Disposition"),
        re.A,
    ).groups()
    assert done["name"] == shown and unquote(coded) == done["output"]["name"] and "/" not in unquote(coded)
    assert plain.endswith("-nr.y4m") and not reply.getheader("X-Header")
    words = run("sh", "-c", f"printf '%s\\n' {done['command']}").stdout.decode().splitlines()
    assert words == shlex.split(done["command"]) and words[2].removeprefix("./") == shown
    assert words[4:] == ["--intensity", "0.5"] and not any(word.startswith("-") for word in words[:4])
    stored = web.folder / "jobs" / job["id"]
    assert sorted(path.name for path in stored.iterdir()) == ["input.y4m", "output.y4m", "record.json"]
    assert stored.stat().st_mode & 0o077 == 0


def test_an_id_is_no_path(web):
    for path in ("/api/jobs/../files", "/api/jobs/%2e%2e/output", f"/api/files/{ID}0", f"/api/jobs/{ID}"):
        web.request("GET", path, status=404)
    web.request("GET", f"/page/{web.token}/../../jobs/lock", status=404)
    web.request("PUT", "/api/jobs", status=405)
    assert "empty" in web.error("POST", "/api/jobs?name=a.png", b"", status=400)
    assert "no body" in web.error("POST", "/api/files/sample", b"x", status=400)


def test_limits_refuse_before_the_body_is_sent(tmp_path):
    def headers_only(route, length):
        return web.reply(web.begin("POST", f"/api/{route}?name=a.y4m", Content_Length=str(length)))

    with Web(tmp_path, "--max-upload", 1, "--max-jobs", 1, "--max-files", 1, env=MOCK) as web:
        assert web.json("GET", "/api/limits")["max_upload_bytes"] == 1 << 20
        assert headers_only("jobs", (1 << 20) + 1).status == headers_only("files", 1 << 50).status == 413
        # A client that sends all of it first still gets the reason, and so does one that gives no length.
        assert "--max-upload" in web.error("POST", "/api/jobs?name=a", bytes(20 << 20), status=413)
        assert "--max-upload" in web.error("POST", "/api/jobs?name=a", iter([bytes(1 << 19)] * 3), status=413)
        for route in ("jobs", "files"):
            made = web.json("POST", f"/api/{route}?name=a.y4m", iter([CLIP[:50], CLIP[50:]]), status=201)
            full = headers_only(route, 100)
            assert full.status == 429 and f"--max-{route}".encode() in full.body
            web.request("DELETE", f"/api/{route}/{made['id']}", status=204)
            web.request("POST", f"/api/{route}?name=a.y4m", CLIP, status=201)


def test_an_upload_takes_constant_memory_and_an_unfinished_one_leaves_nothing(tmp_path):
    def peak():
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{web.process.pid}/status").read_text())[1])

    def stored():
        return sum(path.stat().st_size for path in tmp_path.glob("incoming/*/*"))

    with Web(tmp_path, "--max-upload", 1 << 24, env=MOCK) as web:
        assert "no room" in web.error("POST", "/api/jobs?name=a", Content_Length=str(1 << 44), status=507)
        before = peak()
        sending = web.begin("POST", "/api/jobs?name=a.mp4", Content_Length=str(65 << 20))
        sending.send(bytes(64 << 20))
        wait_until(lambda: stored() == 64 << 20)
        assert peak() - before < 4096
        sending.close()
        wait_until(lambda: not os.listdir(tmp_path / "incoming"))
        assert web.json("GET", "/api/jobs") == []


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "192.0.2.1:0", "other.invalid:0", "127.0.0.1"])
def test_it_listens_on_loopback_only(address, tmp_path):
    result = run(BUILD / "nr-client", "web", "--listen", address, "--folder", tmp_path, status=2)
    assert "SSH tunnel" in only_line(result.log) and not result.stdout


def test_what_keeps_it_from_starting_is_one_sentence(web, tmp_path):
    def refusal(*arguments):
        return only_line(run(BUILD / "nr-client", "web", "--no-browser", *arguments, status=1).log)

    free = ["--listen", "127.0.0.1:0"]
    assert "another nr-client web" in refusal("--folder", web.folder, *free)
    assert "missing.dll" in refusal("--folder", tmp_path, "--model", tmp_path / "missing.dll", *free)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "port 0" in refusal("--folder", tmp_path, "--listen", f"127.0.0.1:{taken.getsockname()[1]}")


def test_the_browsers_command_line_does_not_hold_the_token(tmp_path):
    opener, opened = tmp_path / "xdg-open", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" >{opened}.part && mv {opened}.part {opened}\n')
    opener.chmod(0o755)
    with Web(tmp_path, env={**MOCK, "PATH": f"{tmp_path}:{os.environ['PATH']}"}, browser=True) as web:
        wait_until(opened.exists)
        address = urlsplit(opened.read_text().strip())
        assert address.netloc == web.host and web.token not in address.query
        web.request("GET", f"/api/jobs?{address.query}", status=401, Authorization=None)
        reply = web.request("GET", f"/?{address.query}", status=303, Authorization=None)
        assert reply.getheader("Location") == f"/?token={web.token}"
