"""The C++ that surrounds a case: what fills and checks its buffers, and what passes its arguments.

Each generated function gets the same inputs: the values of a size, then the addresses of the buffers.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from cudaidxlint.validator.case import BELOW, ELEMENTS, Case, Host, Kernel, Launcher

SLOT = 32768
"""The bytes set aside for one kernel argument."""
REFUSED = "refused"
"""What a host program prints in place of a number if it throws."""

Ramp: TypeAlias = "tuple[str | int, str | int, str | int]"
"""The least value, the period and the step of a buffer's elements, as numbers or as names of sizes."""
_NOISE = (0, 0, 0)


def header(name: str) -> str:
    return f'\n#line 1 "{name}"\n' + Path(__file__).with_name(name).read_text(encoding="utf-8")


def checks_source(case: Case) -> str:
    """The kernels that fill and check buffers. All cases without C++ of their own share one text, and so one build."""
    lines = [header("checks.cuh"), "using namespace cudaidxlint;"]
    if _is_plain(case):
        kinds = ((name, element.cpp, f"initial<{element.cpp}>(part, i)") for name, element in ELEMENTS.items())
        return "\n".join([*lines, *(f"CUDAIDXLINT_CHECKER({name}, {cpp}, ({at}), ({at}))" for name, cpp, at in kinds)])
    lines += ["struct Inputs {", *(f"long long {name};" for name in case.sizes[BELOW]), buffer_functions(case), "};"]
    inputs = "static_cast<const Inputs*>(part.inputs)"
    for number, buffer in enumerate(case.buffers):
        calls = f"{inputs}->{buffer.name}(i), {inputs}->cudaidxlint_{number}(i)"
        lines.append(f"CUDAIDXLINT_CHECKER({number}, {buffer.element.cpp}, {calls})")
    return "\n".join(lines)


def buffer_functions(case: Case) -> str:
    """For each buffer, what element `i` holds before the launch and after it."""
    lines = []
    for number, buffer in enumerate(case.buffers):
        kind, name = buffer.element.cpp, buffer.name
        fill = buffer.fill or f"cudaidxlint::sample<{kind}>(noise(i + ({number}ll << 48)))"
        lines += [
            f'#line 1 "buffers.{name}.fill"',
            f"__device__ auto {name}(long long i) const -> {kind} {{ return {fill}; }}",
            f'#line 1 "buffers.{name}.expect"',
            f"__device__ auto cudaidxlint_{number}(long long i) const -> {kind} {{",
            f"return {buffer.expect or f'{name}(i)'}; }}",
        ]
    return "\n".join(lines)


def checker(case: Case, number: int) -> tuple[str, Ramp]:
    """How the names of a buffer's kernels end, and the values that they need."""
    buffer = case.buffers[number]
    if not _is_plain(case):
        return str(number), _NOISE
    return next(name for name in ELEMENTS if ELEMENTS[name] == buffer.element), _ramp(case, buffer.fill) or _NOISE


def _is_plain(case: Case) -> bool:
    return not any(buffer.expect or (buffer.fill and not _ramp(case, buffer.fill)) for buffer in case.buffers)


def _ramp(case: Case, fill: str) -> Ramp | None:
    found = re.fullmatch(r"(\w+) \+ i % (\w+)(?: \* (\w+))?", fill)
    if found and all(name in case.sizes[BELOW] for name in filter(None, found.groups())):
        return found[1], found[2], found[3] or 1
    if fill == "0":
        return 0, 1, 0
    return (fill[1:], 1, 0) if any(fill == f"&{buffer.name}" for buffer in case.buffers) else None


def kernel_source(cases: Sequence[Case], source: str, name: str, *, watched: bool = False) -> str:
    """The program, and for each case a kernel that lays out its arguments. Our header comes before any macro."""
    if watched:
        # The watchdog goes after the last system header, whose loops are left alone.
        includes = re.finditer(r"^[ \t]*#[ \t]*include[ \t]*<.*\n", source, re.M)
        start = max((match.end() for match in includes), default=0)
        line = source.count("\n", 0, start) + 1
        source = f'{source[:start]}{header("watchdog.cuh")}#line {line} "watched"\n{source[start:]}'
    packs = "".join(_pack(case, number, len(cases) > 1) for number, case in enumerate(cases))
    return f"{header('arguments.cuh')}#line 1 {json.dumps(name, ensure_ascii=False)}\n{source}{packs}"


def pack_name(number: int) -> str:
    return f"cudaidxlint_pack_{number}"


def _pack(case: Case, number: int, numbered: bool) -> str:
    kernel = case.entry
    assert isinstance(kernel, Kernel)
    lines = [
        f'\n#line 1 "{f"case{number}" if numbered else "case"}.toml"',
        f'extern "C" __global__ void {pack_name(number)}',
        "(const long long* cudaidxlint_inputs, char* cudaidxlint_slots) { " + usings(kernel),
        f"using cudaidxlint_signature = decltype(cudaidxlint::signature(&{kernel.name}));",
        f"static_assert(cudaidxlint_signature::count == {len(kernel.arguments)},",
        '"the kernel takes another number of arguments");',
        "{",
        *_inputs(case),
    ]
    for position, argument in enumerate(kernel.arguments):
        kind = f"cudaidxlint_signature::At<{position}>"
        slot = f"reinterpret_cast<{kind}*>(cudaidxlint_slots + {position * SLOT})"
        lines.append(f'static_assert(sizeof({kind}) <= {SLOT}, "the argument is too large");')
        if isinstance(argument, str):
            lines.append(f"cudaidxlint::store({slot}, {argument});")
        else:
            lines += [_setting(slot, field, value) for field, value in argument.items()]
    lines.append(f"cudaidxlint_deadline = cudaidxlint::now() + {int(kernel.loop_limit * 1e9)}ull;")
    return "\n".join([*lines, "}}\n"])


def usings(kernel: Kernel) -> str:
    """Its template arguments may be written as they are inside its namespace."""
    scopes = list(filter(None, kernel.name.partition("<")[0].split("::")[:-1]))
    return "".join(f"using namespace {'::'.join(scopes[:depth])}; " for depth in range(1, len(scopes) + 1))


def _setting(slot: str, field: str, value: str) -> str:
    """`[*]` in a field stands for every element."""
    loops = ""
    while "[*]" in field:
        array, _, rest = field.partition("[*]")
        at = f"cudaidxlint_{len(loops)}"
        loops += f"for (int {at} = 0; {at} < sizeof({slot}->{array}) / sizeof({slot}->{array}[0]); ++{at}) "
        field = f"{array}[{at}]{rest}"
    return f"{loops}CUDAIDXLINT_SET({slot}, {field}, {value});"


def kernel_pointers(kernels: Sequence[Kernel]) -> str:
    """They make nvcc instantiate the kernels, and tell their symbols."""
    return "".join(
        f'#line 1 "case{number}.toml"\n'
        f"namespace cudaidxlint_case_{number} {{ {usings(kernel)}"
        f'extern "C" {{ __device__ void* cudaidxlint_kernel_{number} = (void*)&{kernel.name}; }} }}\n'
        for number, kernel in enumerate(kernels)
    )


def blamed(log: str) -> set[int]:
    """The cases whose arguments or instantiations a compiler's errors name."""
    return {int(number or 0) for number in re.findall(r"\bcase(\d*)\.toml", log)}


def definitions(defines: Iterable[str]) -> str:
    """What some `-D` flags stand for."""
    return "".join(f"#define {text.replace('=', ' ', 1)}{'' if '=' in text else ' 1'}\n" for text in defines)


def host_source(case: Case, host: Host, source: str) -> str:
    """The program, and a `main` that takes the values of a size and prints the result."""
    names = enumerate(case.sizes[BELOW], 1)
    values = [f"const long long {name} = std::atoll(cudaidxlint_words[{number}]);" for number, name in names]
    return "\n".join(
        [
            source,
            '#line 1 "case.toml"',
            "#include <cstdio>",
            "#include <cstdlib>",
            "int main(int, char** cudaidxlint_words) try {",
            *values,
            f'std::printf("%lld\\n", static_cast<long long>(::{host.name}({", ".join(host.arguments)})));',
            "} catch (...) {",
            f'std::puts("{REFUSED}");',
            "}\n",
        ]
    )


def launcher_source(case: Case, launcher: Launcher, source: str) -> str:
    """The program, and the C function `cudaidxlint_call`, which calls its launcher."""
    return "\n".join(
        [
            source,
            header("arguments.cuh"),
            header("launches.cuh"),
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
