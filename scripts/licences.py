"""Adds to an unpacked wheel the licences of the code that it carries, from conda's packages.

Usage: licences.py WHEEL_FOLDER PREFIX...
"""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

Package = dict[str, Any]

# Linked statically, or as headers. auditwheel's copies of shared libraries are found by name.
COMPILED_IN = (
    "openblas",
    "fast_float",
    "libstdcxx",
    "libgcc",
    "gfortran_impl_linux-64",
    "cuda-cudart",
)
# GCC's packages hold only their exception to the GPL, so its text comes from this file.
GPL = ("binutils_impl_linux-64", "info/licenses/COPYING3")


def owner(copy: Path, packages: dict[str, Package]) -> str:
    original = "lib/" + re.sub(r"-[0-9a-f]{8}(?=\.so)", "", copy.name)
    for name, package in packages.items():
        if original in package["files"]:
            return name
    sys.exit(f"No package has {original}, so its licence is unknown")


def texts(package: Package) -> dict[Path, Path]:
    """Each licence file, by its name within the package's folder of licences."""
    source = Path(package["link"]["source"])
    found = {
        file.relative_to(folder): file
        for folder in (source / "info/licenses", source / "share/licenses")
        for file in folder.rglob("*")
        if file.is_file()
    }
    return found or sys.exit(f"There is no licence in {source}")


def main(wheel: Path, *prefixes: Path) -> None:
    records = (json.loads(p.read_text()) for top in prefixes for p in top.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}
    names = {*COMPILED_IN, *(owner(copy, packages) for copy in wheel.glob("*.libs/*"))}
    target = next(wheel.glob("*.dist-info")) / "licenses"
    lines = ["This wheel carries code from these conda-forge packages, which name its sources.\n"]
    for name in sorted(names):
        package = packages[name]
        lines.append(f"{name} {package['version']} ({package['build']}): {package['license']}")
        for relative, file in texts(package).items():
            (target / name / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / name / relative)
    shutil.copyfile(Path(packages[GPL[0]]["link"]["source"], GPL[1]), target / "GPL-3.0")
    (target / "README").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
