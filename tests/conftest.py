import gc
import shutil
from pathlib import Path

import pytest

import polysim


def hub_model(name):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "model.safetensors")
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    return name


@pytest.fixture(scope="session")
def encoder():
    return hub_model("distilbert/distilbert-base-cased-distilled-squad")


@pytest.fixture(scope="session")
def uncased_encoder():
    return hub_model("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="session")
def esm2():
    return hub_model("facebook/esm2_t6_8M_UR50D")


@pytest.fixture
def shared():
    """The folder of outside data that lies beside a developer's checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the shared folder is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def living_set(tmp_path_factory):
    """Several shards, each of several blocks. Do not change it."""
    return polysim.write("living", tmp_path_factory.mktemp("sets") / "living", 70_050, seed=1)


@pytest.fixture(scope="session")
def library_set(tmp_path_factory):
    return polysim.write("library", tmp_path_factory.mktemp("sets") / "library", 3000, seed=1)


@pytest.fixture
def living_copy(living_set, tmp_path):
    return shutil.copytree(living_set.path, tmp_path / "copy")


def pytest_collection_finish():
    """With torch loaded, each full collection takes long, and the oracles set off hundreds."""
    gc.freeze()
    gc.set_threshold(100_000)
