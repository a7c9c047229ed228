"""Read and edit PTX, which the optimiser has already seen exactly as in the user's own build."""

from __future__ import annotations

import re

_PLACE = re.compile(
    r"(?<![\w$.:])(?P<label>[A-Za-z_$][\w$]*):(?!:)|(?:@!?[%\w$]+\s+)?\bbra(?:\.uni)?\s+(?P<target>[\w$]+)\s*;"
)
_CHECK = (
    "{ .reg .u64 cudaidxlint_now, cudaidxlint_end; .reg .pred cudaidxlint_late;"
    " mov.u64 cudaidxlint_now, %globaltimer; ld.global.nc.u64 cudaidxlint_end, [cudaidxlint_deadline];"
    " setp.gt.u64 cudaidxlint_late, cudaidxlint_now, cudaidxlint_end;"
    " @cudaidxlint_late st.global.u32 [cudaidxlint_stopped], 1; @cudaidxlint_late exit; }\n"
)
_PACK = re.compile(r"^\.visible \.entry cudaidxlint_pack.*?^}", re.M | re.S)


def with_watchdog(ptx: str) -> str:
    """Every backward branch, also in a library's code, first ends its thread if the deadline has passed."""
    labels: set[str] = set()
    packs = [pack.span() for pack in _PACK.finditer(ptx)]

    def guarded(place: re.Match[str]) -> str:
        if place["label"]:
            labels.add(place["label"])
        loops = place["target"] in labels and not any(start <= place.start() < end for start, end in packs)
        return _CHECK * loops + place[0]

    return _PLACE.sub(guarded, ptx)


def symbols(ptx: str) -> list[str]:
    """Those of the kernels that the variables `cudaidxlint_kernel_N` point to."""
    found = dict(re.findall(r"\bcudaidxlint_kernel_(\d+) = ([\w$]+);", ptx))
    return [found[number] for number in sorted(found, key=int)]
