"""Install the wheel away from the checkout and use it as a stranger would.

Its dependencies are borrowed from this environment, since torch takes minutes to install again.
With `--clean [REQUIREMENT]`, such as a git URL, everything is installed afresh.
"""

import os
import re
import socket
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from urllib.request import urlopen

CHECKOUT = Path(__file__).resolve().parents[1]

USE = """
import pathlib, sys, cohortlens.paths
from cohortlens.cohorts.demo.places import FUNDUS
from cohortlens import api
assert pathlib.Path(cohortlens.paths.__file__).is_relative_to(sys.prefix), cohortlens.paths.__file__
assert cohortlens.paths.checkout_folder() is None
api.build_demo(names=[FUNDUS])
"""


def install(scratch: Path) -> Path:
    """Make an environment with CohortLens in it, and return its folder of commands."""
    venv.create(scratch / "env")
    places = sysconfig.get_paths("venv", {"base": scratch / "env", "platbase": scratch / "env"})
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT], check=True)
    wanted = sys.argv[2:] or list(scratch.glob("*.whl"))
    borrow = [] if "--clean" in sys.argv else ["--no-deps"]
    subprocess.run([*pip, "--python", scratch / "env", "install", *borrow, *wanted], check=True)
    if borrow:
        Path(places["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return Path(places["scripts"])


def check_pages(commands: Path) -> None:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = subprocess.Popen([commands / "cohortlens", "serve", f"--port={port}"], stdout=subprocess.PIPE)
    try:
        server.stdout.readline()
        page = urlopen(f"http://127.0.0.1:{port}/pigment").read().decode()
        linked = re.findall(r'(?:src|href)="(/[^"]+)"', page)
        assert any("app.css" in path for path in linked), "The page has no styles."
        shipped = [path.relative_to(CHECKOUT).as_posix() for path in (CHECKOUT / "assets").rglob("*.*")]
        for path in [*linked, *(f"/{path}" for path in shipped), "/_dash-layout", "/_dash-dependencies"]:
            assert urlopen(f"http://127.0.0.1:{port}{path}").read(), path
    finally:
        server.terminate()
        server.wait()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        commands = install(scratch)
        os.chdir(scratch)
        os.environ["COHORTLENS_DATA"] = str(scratch / "data")
        subprocess.run([commands / "python", "-c", USE], check=True)
        subprocess.run(
            [commands / "cohortlens", "analyze", "pigment", "Demo fundus", "--format", "pdf"], check=True
        )
        assert (scratch / "pigment-gallery.pdf").stat().st_size > 10_000
        assert list(scratch.glob("env/**/cohortlens_app/report/report.html.jinja"))
        check_pages(commands)
        os.chdir(CHECKOUT)
    print("The wheel works.")


if __name__ == "__main__":
    main()
