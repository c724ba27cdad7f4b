"""`cmake --install`, a program built against it, and the version that each package states."""

import os
import re
import shutil

import pytest

from deploy.tools import ROOT, need, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The release build, installed and then moved, so that nothing can rely on where it went."""
    need("cmake")
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", ROOT / "build/release", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "prefix")


def test_the_installed_binary_trains_with_no_environment(prefix, tmp_path, penguins_model):
    data = prefix / "share/hornbeam/examples/penguins.csv"
    train = [prefix / "bin/hornbeam", "train", data, "--target", "species", "-o", "installed.hbm"]
    run(*train, "--workers", 2, cwd=tmp_path, env={"HOME": str(tmp_path)})
    assert (tmp_path / "installed.hbm").read_bytes() == penguins_model


def test_no_library_is_looked_for_in_the_current_folder(prefix):
    need("readelf")
    for binary in (prefix / "bin/hornbeam", ROOT / "build/release/hornbeam"):
        path = re.search(r"PATH\).*\[(.*)\]", run("readelf", "--dynamic", binary))[1]
        assert all(entry.startswith("/") for entry in path.split(":")), path


def test_the_example_builds_outside_the_tree_and_trains(prefix, cluster, penguins, penguins_model):
    for file in prefix.glob("lib*/cmake/hornbeam/*"):
        assert f"{ROOT}/" not in file.read_text()
    source = shutil.copytree(prefix / "share/hornbeam/examples/cpp", cluster.folder / "example")
    # With no build type, hence without the NDEBUG that the libraries were built with.
    paths = f"-DCMAKE_PREFIX_PATH={prefix};{os.environ.get('HORNBEAM_ENV', '')}"
    run("cmake", "-S", source, "-B", source / "build", "-GNinja", paths)
    run("cmake", "--build", source / "build")
    cluster.start(workers=1)
    command = [
        source / "build/train_on_cluster",
        cluster.address,
        penguins[0],
        "species",
        "cpp.hbm",
    ]
    assert run(*command, cwd=cluster.folder, env=cluster.hornbeam.env) == "Adelie\n"
    assert (cluster.folder / "cpp.hbm").read_bytes() == penguins_model


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        ("CHANGELOG.md", r"\n## (\d\S+)"),
        ("deploy/Dockerfile", r"hornbeam:(\d\S+)"),
        ("deploy/compose.yaml", r"image: hornbeam:(\S+)"),
        ("deploy/helm/hornbeam/Chart.yaml", r'appVersion: "(.*)"'),
        ("packaging/conda/recipe.yaml", r"version: (\d\S+)"),
    ],
)
def test_the_version_is_the_binarys(hornbeam, file, pattern):
    version = re.search(pattern, (ROOT / file).read_text())[1]
    assert hornbeam("--version").stdout == f"hornbeam {version}\n"


def test_the_recipe_has_the_libraries_of_the_development_environment():
    libraries = re.search(r"# Libraries\n([^#]*)", (ROOT / "environment.yml").read_text())[1]
    pins = re.findall(r"- (\S+?)=([\d.]+)", libraries)
    recipe = (ROOT / "packaging/conda/recipe.yaml").read_text()
    assert pins and [pin for pin in pins if f"- {pin[0]} {pin[1]}.*" not in recipe] == []
