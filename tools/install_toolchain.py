"""Install a conda environment without conda: install_toolchain.py ENVIRONMENT.yml PREFIX.

It needs no root, and nothing but Python's standard library: it fetches py-rattler, the conda
package manager as a library, into a temporary folder.
"""

from __future__ import annotations

import asyncio
import importlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def pip_command() -> list[str]:
    """Python's own pip or, where that is not installed, the wheel that Python ships."""
    if subprocess.run([sys.executable, "-m", "pip", "-V"], capture_output=True).returncode == 0:
        return [sys.executable, "-m", "pip"]
    folders = [
        Path(os.__file__).with_name("ensurepip") / "_bundled",
        Path("/usr/share/python-wheels"),
    ]
    for wheel in (wheel for folder in folders for wheel in folder.glob("pip-*.whl")):
        return [sys.executable, str(wheel / "pip")]
    raise SystemExit("Setting up needs one of micromamba, mamba, conda, or Python with pip.")


async def install(specs: list[str], prefix: Path) -> None:
    rattler = importlib.import_module("rattler")
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix, show_progress=False)


def main() -> None:
    environment, prefix = map(Path, sys.argv[1:])
    specs = re.findall(r"^\s+- ([^\s#]+)", environment.read_text(), flags=re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [*pip_command(), "install", "--quiet", "--target", folder, "py-rattler"], check=True
        )
        sys.path.insert(0, folder)
        asyncio.run(install(specs, prefix))
    # Rattler's threads can outlive the interpreter, and then crash it as it shuts down.
    os._exit(0)


if __name__ == "__main__":
    main()
