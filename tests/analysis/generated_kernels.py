"""Random kernels with launchers: their CUDA text, and an evaluation that shares no code with the linter."""

from itertools import product
from typing import NamedTuple

TYPES = {"int": (32, True), "unsigned": (32, False), "int64_t": (64, True)}
SIZES = {"a": "int", "b": "int", "n": "int64_t"}
MOST = {"a": 2**31 - 1, "b": 2**31 - 1, "n": 2**40}
FIRST_LINE = 3


class Expr(NamedTuple):
    text: str
    type: str
    op: str = ""
    args: tuple = ()


def name(text):
    return Expr(text, SIZES.get(text, "unsigned"))


def number(value):
    return Expr(str(value), "int" if value < 2**31 else "int64_t")


def cast(to, operand):
    return Expr(f"static_cast<{to}>({operand.text})", to, "cast", (operand,))


def binary(left, op, right):
    common = max(left.type, right.type, key=list(TYPES).index)
    text = f"min({left.text}, {right.text})" if op == "min" else f"({left.text} {op} {right.text})"
    return Expr(text, common, op, (left, right))


def wrap(value, kind):
    bits, signed = TYPES[kind]
    half = 1 << bits - 1 if signed else 0
    return (value + half) % (1 << bits) - half


class Run:
    """Evaluates expressions at one point, exactly or as C would, and remembers every value by its text."""

    def __init__(self, point, *, wraps):
        self.values, self.wraps = dict(point), wraps

    def to(self, value, kind):
        return wrap(value, kind) if self.wraps else value

    def __call__(self, expr):
        if not expr.op:
            return int(expr.text) if expr.text.isdigit() else self.values[expr.text]
        x, y = [self.to(self(arg), expr.type) for arg in (expr.args * 2)[:2]]
        if expr.op in ("/", "%"):
            quotient = abs(x) // abs(y or 1) * (1 if (x < 0) == (y < 0) else -1)
            result = quotient if expr.op == "/" else x - quotient * (y or 1)
        else:
            result = {"cast": x, "+": x + y, "-": x - y, "*": x * y, "min": min(x, y), "&": x & y}[expr.op]
        self.values[expr.text] = self.to(result, expr.type)
        return self.values[expr.text]

    def less(self, left, right):
        common = binary(left, "-", right).type
        return self.to(self(left), common) < self.to(self(right), common)


class Kernel:
    """One variable a line, each perhaps tested against a bound, and then a store at the last. The host cannot wrap.

    With a `step`, the first variable is the counter of a grid-stride loop around the rest.
    """

    def __init__(self, rng):
        a, b, n = map(name, SIZES)
        area = binary(cast("int64_t", a), "*", b)
        self.threads = rng.choice([1, 32, 96, 256, 1024])
        work = rng.choice([cast("int64_t", a), n, area])
        self.grid = rng.choice([work, binary(binary(work, "+", number(self.threads - 1)), "/", number(self.threads))])
        limits = [2**10, 2**15, 46341, 2**16, 2**21, 2**30, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1, 2**32, 2**32 + 1]
        self.guards = [(size, rng.choice(limits)) for size in (a, b, n, area) if rng.random() < 0.55]
        self.guards.append((self.grid, rng.choice([2**31 - 1] * 3 + [65535, 2**22])))
        block, thread = name("blockIdx.x"), name("threadIdx.x")
        value, self.lines, self.step = block, [], None
        if rng.random() < 0.35:
            start, across = (rng.choice([x, cast("int64_t", x)]) for x in (block, name("gridDim.x")))
            value, self.step = Expr("v0", rng.choice(list(TYPES))), binary(across, "*", name("blockDim.x"))
            self.lines.append((value, binary(binary(start, "*", name("blockDim.x")), "+", thread), work))
            if rng.random() < 0.5:
                self.grid = binary(self.grid, "min", cast("int64_t", number(rng.choice([128, 65535]))))
                self.guards.pop()
        for at in range(len(self.lines), rng.randint(1, 3)):
            if rng.random() < 0.3:
                value = cast(rng.choice(list(TYPES)), value)
            factor = rng.choice([a, b, b, name("blockDim.x"), name("blockDim.x"), number(rng.choice([2, 3, 128]))])
            term = rng.choice([thread, thread, b, number(1), binary(thread, "%", b), *(v for v, _, _ in self.lines)])
            scaled = binary(binary(value, "*", factor), "+", term)
            others = [
                binary(value, "/", factor),
                binary(value, "%", factor),
                binary(value, "+", term),
                binary(value, "&", number(rng.choice([31, 1000, 2**31 - 1]))),
                binary(value, "min", cast(value.type, b)),
                binary(binary(value, "/", b), "*", b),
            ]
            init = scaled if rng.random() < (0.4 if at else 0.9) else rng.choice(others)
            value = Expr(f"v{at}", rng.choice(list(TYPES)))
            self.lines.append((value, init, rng.choice([None, None, a, b, n, area])))

    @property
    def text(self):
        sizes = ", ".join(f"{kind} {size}" for size, kind in SIZES.items())
        body = [
            f"  const {v.type} {v.text} = {init.text};" + (f" if ({v.text} >= {bound.text}) return;" if bound else "")
            for v, init, bound in self.lines
        ]
        if self.step:
            v, init, bound = self.lines[0]
            body[0] = f"  for ({v.type} v0 = {init.text}; v0 < {bound.text}; v0 += {self.step.text}) {{"
        return "\n".join(
            [
                "#include <cstdint>",
                f"__global__ void store(char* p, {sizes}) {{",
                *body,
                f"  p[{self.lines[-1][0].text}] = 0;" + ("}\n}" if self.step else "\n}"),
                f"void run(char* p, {sizes}) {{",
                "  if (a < 1 || b < 1 || n < 1) return;",
                *(f"  if ({size.text} > {most}) return;" for size, most in self.guards),
                f"  store<<<{self.grid.text}, {self.threads}>>>(p, a, b, n);\n}}\n",
            ]
        )

    def blocks(self, sizes):
        """0 where the host refuses the sizes."""
        run = Run(sizes, wraps=False)
        is_legal = all(1 <= sizes[size] <= MOST[size] for size in SIZES)
        return run(self.grid) if is_legal and all(run(size) <= most for size, most in self.guards) else 0

    def thread(self, point, *, wraps):
        """What one turn of a thread does: its offset and its next counter, or None. Then the values on its way."""
        run = Run({**point, "blockDim.x": self.threads, "gridDim.x": self.blocks(point)}, wraps=wraps)
        step = run(self.step) if self.step else 0
        for variable, init, bound in self.lines:
            moved = point["turn"] * step if variable.text == "v0" else 0
            run.values[variable.text] = run.to(run(init) + moved, variable.type)
            if bound and not run.less(variable, bound):
                return (None, None), run.values
        counter, _, bound = self.lines[0]
        run.values["next"] = run.to(run.values["v0"] + step, counter.type)
        again = bool(self.step) and run.less(counter._replace(text="next"), bound)
        return (run.values[variable.text], run.values["next"] if again else None), run.values

    def points(self, rng):
        """Sizes pushed, one after another, to the most that the guards allow, with first, last and other threads."""
        for _ in range(12):
            sizes = dict.fromkeys(SIZES, 1)
            for size in rng.sample(list(SIZES), 3):
                lo, hi = 1, rng.choice([MOST[size]] * 3 + [1, 3, 1000, 1 << rng.randrange(31)])
                while lo < hi:
                    middle = (lo + hi + 1) // 2
                    lo, hi = (middle, hi) if self.blocks({**sizes, size: middle}) else (lo, middle - 1)
                sizes[size] = lo
            blocks = self.blocks(sizes)
            edges = (2**31 // self.threads, 2**32 // self.threads, 2**31 // sizes["b"] + 1, 2**32 // sizes["b"] + 1)
            chosen = {0, blocks - 1, rng.randrange(blocks), *(edge for edge in edges if edge < blocks)}
            for block, thread in product(chosen, {0, self.threads - 1}):
                left = Run(sizes, wraps=False)(self.lines[0][2]) - 1 - block * self.threads - thread if self.step else 0
                for turn in {0, max(left, 0) // (blocks * self.threads)}:
                    yield {**sizes, "blockIdx.x": block, "threadIdx.x": thread, "turn": turn}
