"""Run clang-tidy's integer-width checks on CUDA files, and print the part of SARIF that scoring reads."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache

CHECKS = (
    "-*,clang-diagnostic-shorten-64-to-32,bugprone-implicit-widening-of-multiplication-result,"
    "bugprone-misplaced-widening-cast,bugprone-narrowing-conversions,bugprone-too-small-loop-variable"
)
WARNING = re.compile(r"^(.+?):(\d+):\d+: warning: .* \[([\w,-]+)\]$", re.MULTILINE)


@cache
def command(path: str) -> list[str]:
    """With the headers of the toolkit whose nvcc is on the PATH."""
    nvcc = shutil.which("nvcc")
    if not nvcc or not shutil.which("clang-tidy"):
        sys.exit("needs nvcc and clang-tidy on the PATH: pip install clang-tidy")
    steps = subprocess.run([nvcc, "--dryrun", "-x", "cu", "-c", os.devnull], capture_output=True, text=True).stderr
    toolkit = re.findall(r" TOP=(.*)", steps)[0]
    flags = ["-x", "cuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-nocudalib", "-std=c++17", "-ferror-limit=0"]
    flags += [f"-isystem{toolkit}/include/cccl", f"-idirafter{os.path.dirname(os.path.abspath(__file__))}/include"]
    return ["clang-tidy", "--quiet", f"--checks={CHECKS}", path, "--", *flags, "-Wshorten-64-to-32"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--format", choices=["sarif"])
    parser.add_argument("--target", help="has no effect")
    results = []
    for path in parser.parse_args().paths:
        output = subprocess.run(command(path), capture_output=True, text=True, errors="replace").stdout
        for file, line, check in WARNING.findall(output):
            place = {"artifactLocation": {"uri": os.path.relpath(file)}, "region": {"startLine": int(line)}}
            results.append({"ruleId": check, "level": "warning", "locations": [{"physicalLocation": place}]})
    print(json.dumps({"runs": [{"results": results}]}))


if __name__ == "__main__":
    main()
