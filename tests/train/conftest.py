import pytest
from programs import BUILD, run


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")

    def make(depths, *options, seed=3):
        path = folder / "-".join([depths.replace("/", "+"), str(seed), *options])
        if not path.exists():
            run(BUILD / "nr-model", "synth", "--seed", seed, "--depths", depths, *options, "-o", path)
        return path

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NR_MODEL", str(BUILD / "nr-model"))
        yield make
