import pytest
from masking import python
from programs import BUILD, ROOT, run


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder of the ONNX models of export_models.py."""
    folder = tmp_path_factory.mktemp("models")
    python(ROOT / "tests/masks/export_models.py", folder)
    return folder


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    """A small one of the vendor's kind, which takes the auto mask."""
    path = tmp_path_factory.mktemp("weights") / "shallow"
    run(BUILD / "nr-model", "synth", "--seed", 3, "--depths", "1,1,2", "--tame", "-o", path)
    return path
