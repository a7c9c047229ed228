"""The C++ that surrounds a case: what fills and checks its buffers, and what passes its arguments.

Each generated function gets the same inputs: the values of a size, then the addresses of the buffers.
"""

from __future__ import annotations

import re
from pathlib import Path

from cudaidxlint.validator.case import BELOW, Case, Kernel, Launcher

SLOT = 4096
"""The bytes set aside for one kernel argument."""


def _header(name: str) -> str:
    return f'\n#line 1 "{name}"\n' + Path(__file__).with_name(name).read_text(encoding="utf-8")


def checks_source(case: Case) -> str:
    """The kernels `fill_N` and `check_N` for each buffer."""
    members = [f"long long {name};" for name in case.sizes[BELOW]]
    kernels = []
    for number, buffer in enumerate(case.buffers):
        kind, name = buffer.element.cpp, buffer.name
        fill = buffer.fill or f"cudaidxlint::sample<{kind}>(noise(i + ({number}ll << 48)))"
        members += [
            f'#line 1 "buffers.{name}.fill"\nauto {name}(long long i) const -> {kind} {{ return {fill}; }}',
            f'#line 1 "buffers.{name}.expect"\n'
            f"auto cudaidxlint_{number}(long long i) const -> {kind} {{ return {buffer.expect or f'{name}(i)'}; }}",
        ]
        initial = f"[&](long long i) {{ return inputs.{name}(i); }}"
        expected = f"[&](long long i) {{ return inputs.cudaidxlint_{number}(i); }}"
        start = "(const Inputs* values, Region region, double tolerance, Tally* tally) { const Inputs inputs = *values;"
        kernels += [
            f'extern "C" __global__ void fill_{number}{start} fill<{kind}>(region, {initial}); }}',
            f'extern "C" __global__ void check_{number}{start}'
            f" check<{kind}>(region, {initial}, {expected}, tolerance, tally); }}",
        ]
    return "\n".join(
        [_header("checks.cuh"), "using namespace cudaidxlint;", "struct Inputs {", *members, "};", *kernels]
    )


def kernel_source(case: Case, kernel: Kernel, source: str, *, watched: bool) -> str:
    """The program, and the kernel `cudaidxlint_pack`, which lays out its arguments."""
    lines = [
        f"using Signature = decltype(cudaidxlint::signature(&{kernel.name}));",
        f'static_assert(Signature::count == {len(kernel.arguments)}, "the kernel takes another number of arguments");',
        "{",
        *_inputs(case),
    ]
    for number, argument in enumerate(kernel.arguments):
        kind, slot = f"Signature::At<{number}>", f"cudaidxlint_slots + {number * SLOT}"
        lines.append(f'static_assert(sizeof({kind}) <= {SLOT}, "the argument is too large");')
        if isinstance(argument, str):
            lines.append(f"cudaidxlint::store<{kind}>({slot}, {argument});")
        else:
            lines += [f"reinterpret_cast<{kind}*>({slot})->{field} = {value};" for field, value in argument.items()]
    if watched:
        source = _with_watchdog(source)
        lines.append(f"cudaidxlint::deadline = cudaidxlint::now() + {int(kernel.loop_limit * 1e9)}ull;")
    head = 'extern "C" __global__ void cudaidxlint_pack(const long long* cudaidxlint_inputs, char* cudaidxlint_slots) {'
    return "\n".join([source, _header("arguments.cuh"), '#line 1 "case.toml"', head, *lines, "}}\n"])


def launcher_source(case: Case, launcher: Launcher, source: str) -> str:
    """The program, and the C function `cudaidxlint_call`, which calls its launcher."""
    return "\n".join(
        [
            source,
            _header("arguments.cuh"),
            _header("launches.cuh"),
            '#line 1 "case.toml"',
            'extern "C" void cudaidxlint_call(const long long* cudaidxlint_inputs,',
            "                                 cudaidxlint::Call* cudaidxlint_call) {",
            *_inputs(case),
            f"cudaidxlint::record(cudaidxlint_call, [&] {{ ::{launcher.name}({', '.join(launcher.arguments)}); }});",
            "}\n",
        ]
    )


def _inputs(case: Case) -> list[str]:
    names = [("long long", name) for name in case.sizes[BELOW]]
    names += [("cudaidxlint::Address", buffer.name) for buffer in case.buffers]
    return [f"const {kind} {name}{{cudaidxlint_inputs[{n}]}};" for n, (kind, name) in enumerate(names)]


def _with_watchdog(source: str) -> str:
    """It goes after the last system header, whose loops are left alone."""
    start = max((match.end() for match in re.finditer(r"^[ \t]*#[ \t]*include[ \t]*<.*\n", source, re.M)), default=0)
    line = source.count("\n", 0, start) + 1
    return f'{source[:start]}{_header("watchdog.cuh")}#line {line} "watched"\n{source[start:]}'
