"""Generates hornbeam/v1 from the .proto files when the package is built, or when this is run."""

import importlib.resources
import re
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

PACKAGE = Path(__file__).resolve().parent
# A source distribution carries its own copy of what the package needs from the repository.
REPOSITORY = PACKAGE if (PACKAGE / "proto").is_dir() else PACKAGE.parents[1]
PROTOS = REPOSITORY / "proto"


def generate() -> None:
    sources = {path.name for path in PROTOS.glob("hornbeam/v1/*.proto")}
    internal = {"cluster.proto", "state.proto"} | {name for name in sources if "task" in name}
    arguments = [
        f"--proto_path={PROTOS}",
        f"--proto_path={importlib.resources.files('grpc_tools') / '_proto'}",
        f"--python_out={PACKAGE}",
        f"--pyi_out={PACKAGE}",
        *(f"hornbeam/v1/{name}" for name in sorted(sources - internal)),
    ]
    if protoc.main(["protoc", *arguments]) != 0:
        raise RuntimeError(f"protoc failed on {PROTOS}")
    (PACKAGE / "hornbeam/v1/__init__.py").touch()


class BuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        included = build_data["force_include"]
        if self.target_name == "sdist":
            included[str(PROTOS / "hornbeam")] = "proto/hornbeam"
            included[str(REPOSITORY / "LICENSE")] = "LICENSE"
        else:
            generate()
            build_data["extra_metadata"][str(REPOSITORY / "LICENSE")] = "LICENSE"


class MetadataHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        """Generated code refuses to load on a protobuf that is older than its generator's."""
        generate()
        code = (PACKAGE / "hornbeam/v1/job_pb2.py").read_text()
        [floor] = re.findall(r"^# Protobuf Python Version: ([\d.]+)", code, re.MULTILINE)
        metadata["dependencies"] = [*self.config["dependencies"], f"protobuf>={floor}"]


if __name__ == "__main__":
    generate()
