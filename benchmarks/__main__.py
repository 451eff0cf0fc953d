"""Every speed target, in one run: python -m benchmarks"""

import subprocess
import sys

for command in (
    "features",
    "speed",
    "strategies speed",
    "convex speed",
    "trust refits",
    "reading",
    "groups scale",
):
    module, *parts = command.split()
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *parts], check=True)
