"""Checks on the C++ sources that no compiler makes."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DEFINITION = re.compile(
    r"^(?:class|struct|enum class|enum) (?:alignas\(\w+\) )?(\w+)(?: [^;{]*)?\{", re.M
)


def test_no_two_headers_define_one_type():
    """All share a namespace, so the linker would give both types one's inline members."""
    headers = defaultdict(set)
    for folder in ("core", "rpc", "coordinator", "worker", "client"):
        for path in (ROOT / folder).rglob("*.h"):
            for name in DEFINITION.findall(path.read_text()):
                headers[name].add(str(path.relative_to(ROOT)))
    assert "TableSource" in headers
    assert {name: paths for name, paths in headers.items() if len(paths) > 1} == {}
