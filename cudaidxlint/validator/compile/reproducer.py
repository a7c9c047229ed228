"""A program that runs a generated case with nothing but a compiler, to attach to a bug report."""

from __future__ import annotations

import shlex
from pathlib import Path

from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.case import ABOVE, BAD, BELOW, FIXED, Build, Case, Host, Kernel
from cudaidxlint.validator.compile import harness
from cudaidxlint.validator.compile.nvcc import FLAGS
from cudaidxlint.validator.placement import NoRoom, Placement, place
from cudaidxlint.validator.toolkit import Toolkit, default_defines

_ROOM = 2**35
"""With no copy of a reference's output, the buffers take half of this."""
_VERSION = f'#ifdef FIXED\n#include "{FIXED}"\n#else\n#include "{BAD}"\n#endif\n'


def reproducer(case: Case, toolkit: Toolkit) -> dict[str, str]:
    """Its files by name. There are none if the buffers cannot be placed."""
    versions = [("bad", ""), ("fixed", " -DFIXED")][: 1 + case.has_fix]
    if isinstance(case.entry, Host):
        values, entry = case.sizes[ABOVE], case.entry
        run = " ".join(map(str, values.values()))
        commands = [f"c++ -std=c++17{flag} repro.cpp -o {name}.out && ./{name}.out {run}" for name, flag in versions]
        most = evaluate(entry.most, values)
        right = f"It should print {'' if entry.least == entry.most else 'at most '}{most}, or `{harness.REFUSED}`."
        return {"repro.cpp": _comment(case, [*commands, right]) + harness.host_source(case, entry, _VERSION)}
    assert isinstance(case.entry, Kernel)
    build = case.build or Build()
    commands = []
    for name, flag in versions:
        folders = [*(str(Path(name, folder)) for folder in build.include), *toolkit.installed]
        words = shlex.join(["nvcc", *FLAGS, "-arch=native", *(f"-I{folder}" for folder in folders)])
        commands.append(f"{words}{flag} repro.cu -lcuda -o {name}.out && ./{name}.out")
    try:
        runs = [_run(case, case.entry, size) for size in (BELOW, ABOVE)]
    except NoRoom:
        return {}
    note = "The versions print the same for the size `below`. For `above`, bad.cu faults or prints other checksums."
    source = harness.kernel_source([case], f"#define main project_main\n{_VERSION}#undef main\n", "repro.cu")
    parts = [
        harness.header("checks.cuh"),
        harness.header("reproducer.cuh"),
        "int main() { " + harness.usings(case.entry),
        *runs,
        "}\n",
    ]
    defines = harness.definitions([*default_defines(), *build.define])
    return {"repro.cu": _comment(case, [*commands, note]) + defines + source + "\n".join(parts)}


def _comment(case: Case, lines: list[str]) -> str:
    return "".join(f"// {' '.join(line.splitlines()).rstrip(chr(92))}\n" for line in [case.title, *lines])


def _run(case: Case, kernel: Kernel, size: str) -> str:
    values = case.sizes[size]
    placed = place(case._replace(reference="any"), size, _ROOM)
    lines = [f'cudaidxlint::Run run("{size}", {{{", ".join(f"{value}ll" for value in values.values())}}});']
    lines += (_buffer(case, number, placement) for number, placement in enumerate(placed))
    places = {buffer.name: f"run.address({number})" for number, buffer in enumerate(case.buffers)}
    for number, buffer in enumerate(case.buffers):
        words = (places.get(str(word)) or values.get(str(word), word) for word in harness.checker(case, number)[1])
        lines.append(f"run.fill<{buffer.element.cpp}>({number}, {', '.join(map(str, words))});")
    grid, block = (", ".join(str(evaluate(n, values)) for n in part) for part in (kernel.grid, kernel.block))
    shape = f"dim3({grid}), dim3({block}), {evaluate(kernel.shared, values)}"
    slots = f"{harness.pack_name(0)}, {len(kernel.arguments)}, {harness.SLOT}"
    lines.append(f"run.launch((void*)&{kernel.name}, {shape}, {slots});")
    return "  {\n" + "".join(f"    {line}\n" for line in lines) + "  }"


def _buffer(case: Case, number: int, placed: Placement) -> str:
    buffer = case.buffers[number]
    # Addresses differ from run to run, so a buffer of pointers is not summed.
    summed = [] if buffer.fill.startswith("&") else placed.own
    others = [part for part in (*placed.own, *placed.folded, placed.after) if part not in summed]
    lists = (placed.allocations, summed, others)
    braced = ("{" + ", ".join(f"{{{a}, {b}}}" for a, b in pairs) + "}" for pairs in lists)
    return f'run.buffer("{buffer.name}", {buffer.element.bytes}, {placed.before}, {", ".join(braced)});'
