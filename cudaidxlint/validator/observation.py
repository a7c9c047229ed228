"""What one run of one version at one size showed."""

from __future__ import annotations

from typing import NamedTuple

HIP_THREAD_LIMIT = 2**32
REFERENCE_FAILS = "the reference fails too"
_NOISE_FACTOR = 4
"""A racing write can leave an element as it was, by chance. Missed elements count if there are far more than that."""


class Damage(NamedTuple):
    """Counts of elements, for one buffer."""

    buffer: str
    missed: int = 0
    """They should have changed, and did not."""
    wrong: int = 0
    before: int = 0
    after: int = 0


class Observation(NamedTuple):
    damage: tuple[Damage, ...] = ()
    """Only the buffers that have some."""
    failure: str = ""
    """A fault, a launch error, a crash or the time limit."""
    refusal: str | None = None
    """What the launcher threw, if it did so before any launch."""
    stopped: bool = False
    """The watchdog ended a loop."""
    obstacle: str = ""
    """Why this run says nothing about the version: too little memory, or a reference that failed."""
    idle: bool = False
    """The reference changed no buffer, so that agreeing with it shows nothing."""
    widest_axis: int = 0
    """The most threads along one axis of a launcher's launches."""
    seconds: float = 0
    """How long the launch that was judged took."""
    milliseconds: float | None = None
    """The fastest of the launches that were timed."""
    registers: int | None = None
    folded: tuple[str, ...] = ()
    """The buffers that were too large for the card, and were compared only at their ends."""
    unsteady: tuple[str, ...] = ()
    """The buffers in which two runs of the reference differ, so that only their addresses were judged."""
    overran: bool = False
    """Spare addresses were written, where nothing is compared."""
    unfinished: bool = False
    """The watchdog stopped the reference, so only faults and stray writes could be seen."""

    @property
    def strayed(self) -> bool:
        return any(damage.before or damage.after for damage in self.damage)

    def only_strays(self) -> Observation:
        strays = (damage._replace(missed=0, wrong=0) for damage in self.damage if damage.before or damage.after)
        return self._replace(damage=tuple(strays))

    def within_spare(self) -> Observation:
        """For a case whose buffers are followed by spare addresses, which any version may write."""
        damage = tuple(each._replace(after=0) for each in self.damage if each.missed or each.wrong or each.before)
        return self._replace(damage=damage, overran=any(each.after for each in self.damage))

    def beyond_noise(self, noise: Observation) -> Observation:
        """`noise` is how the reference differs from itself. A race changes values, but not which elements get one."""
        noisy = {each.buffer: each.missed for each in noise.damage}
        kept = []
        for each in self.damage:
            if each.buffer in noisy:
                stands_out = each.missed > _NOISE_FACTOR * (noisy[each.buffer] + _NOISE_FACTOR)
                each = each._replace(missed=each.missed * stands_out, wrong=0)
            kept += [each] if any(each[1:]) else []
        return self._replace(damage=tuple(kept), unsteady=(*self.unsteady, *noisy))


def what_went_wrong(seen: Observation, *, target: str = "cuda", must_refuse: bool = False) -> str:
    """Empty if the run was right."""
    if seen.obstacle or seen.failure:
        return seen.obstacle or seen.failure
    if seen.refusal is not None:
        return "" if must_refuse else f"refused: {seen.refusal}"
    problems = ["still in a loop when the watchdog stopped it"] if seen.stopped else []
    for name, missed, wrong, before, after in seen.damage:
        counts = [(before, f"written before {name}"), (after, f"written after {name}")]
        if not seen.stopped:
            counts = [(missed, f"missed in {name}"), (wrong, f"wrong in {name}"), *counts]
        problems += [f"{count:,} {what}" for count, what in counts if count]
    if target == "hip" and seen.widest_axis >= HIP_THREAD_LIMIT:
        problems.append(f"{seen.widest_axis:,} threads on one axis, which HIP refuses")
    if must_refuse and not problems:
        problems.append("not refused")
    return ", ".join(problems)
