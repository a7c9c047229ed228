"""No narrowing is proved that some run of the program makes wrap, whatever way the count takes to it."""

import random
from itertools import product

import pytest

from cudaidxlint import lint_source

INT_MAX = 2**31 - 1
SIZES = [0, 1, 1000, 2**20, 2**29, INT_MAX, 2**31, 2**36]
HEADER = """\
#include <algorithm>
#include <cstdint>
__global__ void zero(float* p, int n) { for (int64_t i = threadIdx.x; i < n; i += 256) p[i] = 0; }
void pad(int64_t& n);
template <typename F> void each_part(F visit);
bool lucky();
static void double_it(int64_t* n) { *n *= 2; }
static int64_t& larger(int64_t& a, int64_t& b) { if (a > b) return a; return b; }
static int64_t capped(int64_t n, int64_t most) { return n < most ? n : most; }
static int64_t kept = 16;
void keep(int64_t n) { kept = n; }
void run(float* p, int64_t a, int64_t b, int mode) {
"""


def simple(rng):
    """A statement, and the pairs that it can turn (x, y) into."""
    most = rng.choice([1000, 2**29, INT_MAX])
    return rng.choice(
        [
            (f"if (@x > {most}) return;", lambda x, y: [(x, y)] * (x <= most)),
            (f"if (@x > {most}) throw 1;", lambda x, y: [(x, y)] * (x <= most)),
            (f"@x = std::min<int64_t>(@x, {most});", lambda x, y: [(min(x, most), y)]),
            (f"@x = capped(@y, {most});", lambda x, y: [(min(y, most), y)]),
            ("@x = 64;", lambda x, y: [(64, y)]),
            ("@x += @y;", lambda x, y: [(x + y, y)]),
            ("std::swap(@x, @y);", lambda x, y: [(y, x)]),
            ("double_it(&@x);", lambda x, y: [(2 * x, y)]),
            ("pad(@x);", lambda x, y: [(size, y) for size in SIZES]),
            ("{ int64_t& r = @x; r *= 4; }", lambda x, y: [(4 * x, y)]),
            ("larger(@x, @y) *= 2;", lambda x, y: [(2 * x, y) if x > y else (x, 2 * y)]),
            ("*(lucky() ? &@x : &@y) *= 8;", lambda x, y: [(8 * x, y), (x, 8 * y)]),
            ("each_part([&] { @x += 1000; });", lambda x, y: [(x + 1000 * k, y) for k in (0, 1, 2**22)]),
            ("@x = kept;", lambda x, y: [(size, y) for size in (16, *SIZES)]),
            ("{ static int64_t last = 1; @x = last; last = @y; }", lambda x, y: [(1, y), (y, y)]),
        ]
    )


class Host:
    """Each line is a statement or a launch. `states` has the pairs (a, b) that can reach the end of the text."""

    def __init__(self, rng):
        self.rng, self.lines, self.wraps = rng, HEADER.splitlines(), {}
        self.lines.append("if (a > 1000 || b > 100000) return;" if rng.random() < 0.7 else "")
        states = {(a, b) for a, b in product(SIZES, SIZES) if not self.lines[-1] or (a <= 1000 and b <= 100000)}
        for _ in range(rng.randint(2, 4)):
            states = rng.choice([self.plain, self.plain, self.skipped, self.caught, self.repeated, self.chosen])(states)
            self.launch(states)
        self.text = "\n".join([*self.lines, "}", ""])

    def launch(self, states):
        at = self.rng.randrange(2)
        self.lines.append(f"zero<<<1, 256>>>(p, {'ab'[at]});")
        self.wraps[len(self.lines)] = any(INT_MAX < state[at] <= 2**40 for state in states)

    def statement(self):
        (text, effect), order = simple(self.rng), self.rng.choice([1, -1])
        x, y = "ab"[::order]
        return text.replace("@x", x).replace("@y", y), lambda states: {
            pair[::order] for state in states for pair in effect(*state[::order])
        }

    def plain(self, states):
        text, effect = self.statement()
        self.lines.append(text)
        return effect(states)

    def skipped(self, states):
        label = f"after_{len(self.lines)}"
        self.lines.append(f"if (lucky()) goto {label};")
        after = self.plain(states)
        self.lines.append(f"{label}:;")
        return states | after

    def caught(self, states):
        self.lines.append("try {")
        middle = self.plain(states)
        self.lines += ["if (a > 1000) throw 2;", "} catch (...) {"]
        self.launch(thrown := {state for state in middle if state[0] > 1000})
        self.lines.append("}")
        return middle | thrown

    def repeated(self, states):
        """Through a lambda, so that the loop's own text shows no write."""
        text, effect = self.statement()
        if "return" in text:
            return self.plain(states)
        self.lines += ["for (int k = 0; k < mode; ++k) {"]
        turns = [states]
        while len(turns) < 12 and len(turns[-1]) < 300:
            turns.append(effect(turns[-1]))
        states = set().union(*turns)
        self.launch(states)
        self.lines += [f"[&] {{ {text} }}();", "}"]
        return states

    def chosen(self, states):
        self.lines.append("switch (mode) {")
        results, falling = set(states), set()
        for case in range(self.rng.choice([2, 12])):
            self.lines.append(f"case {case}:")
            falling = self.plain(states | falling) if self.rng.random() < 0.3 else states | falling
            if self.rng.random() < 0.5:
                self.lines.append("break;")
                results, falling = results | falling, set()
        self.lines.append(";}")
        return results | falling


@pytest.fixture(scope="module")
def verdicts():
    """For each launch: whether its count can wrap, whether it is proved, and its program."""
    found = []
    for seed in range(60):
        host = Host(random.Random(seed))
        report = lint_source(host.text, strict=True)
        assert report.complete and not report.problems, host.text
        listed = {label.location.line for finding in report.findings for label in (finding, *finding.related)}
        found += [(wraps, line not in listed, f"line {line}\n{host.text}") for line, wraps in host.wraps.items()]
    return found


def test_what_can_wrap_is_never_proved(verdicts):
    assert sum(wraps for wraps, _, _ in verdicts) > len(verdicts) // 5
    for wraps, proved, program in verdicts:
        assert not (wraps and proved), program


def test_most_of_the_rest_is_proved(verdicts):
    safe = [proved for wraps, proved, _ in verdicts if not wraps]
    assert sum(safe) > len(safe) // 2
