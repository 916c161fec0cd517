"""Run every speed benchmark in turn: `python benchmarks/run.py [DATA]`, or `make bench`.

DATA is a folder of real cohorts. Without it each benchmark makes its own input.
"""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = (
    "importing",
    "xray_statistics",
    "pigment",
    "training",
    "audit",
    "duplicates",
    "genetics",
    "embedding",
    "catalogue",
    "dashboard",
)

if __name__ == "__main__":
    for name in BENCHMARKS:
        print(f"\n== {name} ==", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *sys.argv[1:]], check=True)
