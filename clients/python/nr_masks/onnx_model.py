"""A segmentation model in ONNX, laid out as on Hugging Face."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import MaskError, explained, optional_import
from .regions import Floats, Scene, resized, sigmoid

_USUAL_FILES = ("model.onnx", "onnx/model.onnx")
_SETTINGS_FILES = ("config.json", "preprocessor_config.json")
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
_USUAL_SIDE = 512
_LONGEST_SIDE = 4096

_PERSON = re.compile(r"person|people|human|pedestrian|rider|foreground")
_FACE = re.compile(
    r"([lru]|left|right|upper|lower)? ?(face|skin|face skin|nose|eye|(eye)?brow|ear|lip|mouth|neck)s?"
)
_NOTHING = re.compile(r" ?background ?|bg|unlabell?ed")


def _choose_file(names: list[str], source: str) -> str:
    models = [name for name in _USUAL_FILES if name in names][:1] or [n for n in names if n.endswith(".onnx")]
    if not models:
        raise MaskError(f"{source} holds no .onnx file")
    if len(models) > 1:
        raise MaskError(f"{source} holds several .onnx files; name one, as in {source}/{min(models)}")
    return models[0]


def _download(name: str) -> Path:
    """OWNER/NAME, or OWNER/NAME/FILE. Without a network, the cache serves."""
    with optional_import():
        import huggingface_hub as hub
    owner, title, *inside = name.split("/", 2)
    repository = f"{owner}/{title}"

    def get(file: str) -> Path:
        return Path(hub.hf_hub_download(repository, file))

    with explained(f"{name} is no file or folder, and Hugging Face does not give it"):
        try:
            names = hub.list_repo_files(repository)
        except Exception:
            cached = hub.try_to_load_from_cache
            names = [n for n in (*inside, *_USUAL_FILES) if isinstance(cached(repository, n), str)]
            if not names:
                raise
            return Path(str(cached(repository, names[0])))
        file = inside[0] if inside else _choose_file(names, name)
        for other in (*_SETTINGS_FILES, f"{file}_data", f"{file}.data"):
            if other in names:
                get(other)
        return get(file)


def _locate(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if path.is_dir():
        names = [str(file.relative_to(path)) for file in (*path.glob("*.onnx"), *path.glob("onnx/*.onnx"))]
        return path / _choose_file(names, str(path))
    if path.is_file():
        return path
    is_name = isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(?<!\.onnx)(/.+\.onnx)?", source)
    if is_name and not Path(path.parts[0]).is_dir():
        return _download(str(source))
    raise MaskError(f"the mask's model {source} is no file or folder, nor a name such as OWNER/MODEL")


def _settings(model: Path, name: str) -> dict[str, Any]:
    for folder in [model.parent, model.parent.parent][: 2 if model.parent.name == "onnx" else 1]:
        if (folder / name).exists():
            with explained(f"cannot read {folder / name}"):
                return dict(json.loads((folder / name).read_bytes()))
    return {}


def _stated_size(preparation: dict[str, Any]) -> tuple[int, int]:
    size: Any = preparation.get("size") or _USUAL_SIDE
    if isinstance(size, dict):
        side = size.get("shortest_edge", _USUAL_SIDE)
        return int(size.get("width") or side), int(size.get("height") or side)
    return (int(size[1]), int(size[0])) if isinstance(size, list) else (int(size), int(size))


def _classes_of(kind: str, labels: dict[int, str]) -> list[int]:
    words = {n: re.sub(r"[\W_]+", " ", label.lower().partition(",")[0]) for n, label in labels.items()}
    faces = [number for number, word in words.items() if _FACE.fullmatch(word)]
    people = [number for number, word in words.items() if _PERSON.fullmatch(word)]
    if kind == "faces":
        return faces
    # Every class of a model that parses faces or clothes is part of a person.
    return people or [number for number, word in words.items() if faces and not _NOTHING.fullmatch(word)]


def _named_classes(text: str, labels: dict[int, str]) -> list[int]:
    numbers = {label.strip().lower(): number for number, label in labels.items()}
    words = [word.strip() for word in text.lower().split(",")]
    for word in words:
        if word not in numbers and not word.isdecimal():
            raise MaskError(
                f"the mask's model has no class '{word}'; give numbers, or labels of its config.json"
            )
    return sorted({numbers[word] if word in numbers else int(word) for word in words})


def _digest(model: Path) -> str:
    digest = hashlib.sha256()
    for path in (model, Path(f"{model}_data"), Path(f"{model}.data")):
        if path.exists():
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
    return digest.hexdigest()


class OnnxModel:
    def __init__(self, source: str | os.PathLike[str], kind: str, classes: str | None) -> None:
        with optional_import():
            import onnxruntime
        self._kind = kind
        path = _locate(source)
        self._subject = f"cannot use {source} for masks"
        with explained(self._subject):
            options = onnxruntime.SessionOptions()
            # One thread gives the same sums on any number of cores.
            options.intra_op_num_threads = options.inter_op_num_threads = 1
            options.log_severity_level = 4
            self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
            self._read_input(_settings(path, "preprocessor_config.json"))
            labels = {
                int(n): str(label) for n, label in _settings(path, "config.json").get("id2label", {}).items()
            }
            self._has_labels = bool(labels)
            self._classes = _named_classes(classes, labels) if classes else _classes_of(kind, labels)
            facts = [_digest(path), self._size, self._gain.tolist(), self._offset.tolist(), self._classes]
            self.identity = json.dumps(facts)
            # A model of the wrong shape should fail before any work begins.
            self._share(self._run(np.zeros((*self._size[::-1], 3), np.uint8)))

    def _read_input(self, preparation: dict[str, Any]) -> None:
        given, *others = self._session.get_inputs()
        shape = given.shape
        if others or len(shape) != 4 or given.type not in _INPUT_TYPES:
            raise ValueError("it must take one batch of RGB pictures, and nothing else")
        self._name, self._type = given.name, _INPUT_TYPES[given.type]
        self._channels_last = shape[3] == 3 and shape[1] != 3
        height, width = shape[1:3] if self._channels_last else shape[2:]
        is_fixed = isinstance(width, int) and isinstance(height, int)
        self._size = (width, height) if is_fixed else _stated_size(preparation)
        if not all(0 < side <= _LONGEST_SIDE for side in self._size):
            raise ValueError(f"its size is outside 1 to {_LONGEST_SIDE}")
        scale = preparation.get("rescale_factor", 1 / 255) if preparation.get("do_rescale", True) else 1
        spread = preparation if preparation.get("do_normalize", True) else {}
        deviation = np.array(spread.get("image_std") or 1, np.float32)
        if not deviation.all():
            raise ValueError("its image_std is 0")
        self._gain = np.float32(scale) / deviation
        self._offset = -np.array(spread.get("image_mean") or 0, np.float32) / deviation

    def _run(self, pixels: NDArray[np.uint8]) -> NDArray[Any]:
        """Gives [class, row, column]."""
        values = pixels if self._type is np.uint8 else pixels * self._gain + self._offset
        batch = np.ascontiguousarray(values if self._channels_last else values.transpose(2, 0, 1), self._type)
        output: NDArray[Any] = self._session.run(None, {self._name: batch[None]})[0]
        if output.ndim not in (3, 4):
            raise ValueError(f"its first output has the shape {output.shape}, which is no picture")
        if output.ndim == 3:
            return output
        planes: NDArray[Any] = output[0]
        is_last = self._channels_last and planes.shape[2] < planes.shape[0]
        return planes.transpose(2, 0, 1) if is_last else planes

    def _share(self, output: NDArray[Any]) -> Floats:
        """From a matte, from a map of classes, or from the classes' probabilities or logits."""
        is_map = output.dtype.kind in "iub" and len(output) == 1
        values = np.nan_to_num(output.astype(np.float32)).clip(-1e4, 1e4)
        is_share = values.min() >= -1e-3 and values.max() <= 1 + 1e-3
        if len(output) == 1 and not is_map:
            return np.asarray(values[0] if is_share else sigmoid(values[0]))
        classes = self._classes or ([1] if len(output) == 2 and not self._has_labels else [])
        if not classes:
            raise ValueError(f"it names no class for {self._kind}; give them with --mask-classes")
        if is_map:
            return np.isin(output[0], classes).astype(np.float32)
        if not 0 <= min(classes) <= max(classes) < len(output):
            raise ValueError(f"its classes are 0 to {len(output) - 1}")
        if is_share:
            return np.asarray(values[classes].sum(0).clip(0, 1))
        odds = np.exp(values - values.max(0))
        return np.asarray(odds[classes].sum(0) / odds.sum(0))

    def segment(self, scene: Scene) -> Floats:
        with explained(self._subject):
            return resized(self._share(self._run(np.asarray(scene.shrunk(self._size)))), scene.grid)
