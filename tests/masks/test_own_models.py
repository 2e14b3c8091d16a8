"""ONNX models, from files and from a stand-in for Hugging Face."""

import functools
import hashlib
import http.server
import json
import os
import threading

import numpy as np
import pytest
from masking import SHOWN, client, masks_of_stills, read, write_frames
from programs import only_line

# Red, green and blue: a face, a shirt and the background.
PICTURE = np.kron(np.eye(3, dtype=np.uint8)[None] * 255, np.ones((32, 32, 1), np.uint8))
STILL = ["video", "in/01.png", "out.png", "--overwrite", *SHOWN]


@pytest.mark.parametrize(
    ("model", "kind", "classes", "wanted"),
    [
        ("matte.onnx", "people", [], [255, 255, 0]),
        ("logits.onnx", "background", [], [0, 0, 255]),
        ("last.onnx", "people", [], [255, 255, 0]),
        ("map.onnx", "people", ["--mask-classes", "2"], [0, 255, 0]),
        ("parser", "people", [], [255, 255, 0]),
        ("parser/onnx/model.onnx", "faces", [], [255, 0, 0]),
        ("parser", "people", ["--mask-classes", "upper-Clothes, 0"], [0, 255, 255]),
    ],
)
def test_each_layout(models, model, kind, classes, wanted):
    (mask,) = masks_of_stills([PICTURE], kind, "--mask-model", models / model, *classes)
    assert mask[16, 16::32].tolist() == wanted


@pytest.mark.parametrize(
    ("model", "classes", "words"),
    [
        ("unlabelled.onnx", [], "give them with --mask-classes"),
        ("unlabelled.onnx", ["--mask-classes", "3"], "classes are 0 to 2"),
        ("parser", ["--mask-classes", "hat"], "no class 'hat'"),
        ("flat.onnx", [], "no picture"),
        ("parser/config.json", [], "cannot use"),
        ("absent.onnx", [], "no file or folder"),
        (".", [], "several .onnx files"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_in_one_line(models, model, classes, words):
    write_frames([PICTURE])
    result = client(*STILL, "--mask-from", "people", "--mask-model", models / model, *classes, status=1)
    assert words in only_line(result.log) and os.listdir() == ["in"]


class Hub(http.server.SimpleHTTPRequestHandler):
    """Has one model, someone/parser."""

    def send_head(self):
        path, commit = self.path.partition("?")[0], "1" * 40
        names = ["config.json", "preprocessor_config.json", "onnx/model.onnx"]
        if path.startswith("/api/models/someone/parser/tree/"):
            body = json.dumps(
                [{"type": "file", "path": name, "size": 1, "oid": commit} for name in names]
            ).encode()
        elif path.startswith("/someone/parser/resolve/"):
            with open(f"{self.directory}/{path.split('/', 5)[5]}", "rb") as file:
                body = file.read()
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


def test_a_model_comes_from_the_hub_by_name_and_then_from_the_cache(models, tmp_path):
    write_frames([PICTURE])
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Hub, directory=models / "parser")) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "hub")}
        env |= {"no_proxy": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        named = [*STILL, "--mask-from", "faces", "--mask-model"]
        assert "Hugging Face does not give it" in client(*named, "someone/other", env=env, status=1).log
        for offline in ("0", "1"):
            client(*named, "someone/parser", env={**env, "HF_HUB_OFFLINE": offline})
            assert read("out.png")[16, 16::32, 0].tolist() == [255, 0, 0]
        hub.shutdown()
