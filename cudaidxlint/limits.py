"""Every limit of the analysis, and every threshold by which it judges. The hardware's are in `trace.hardware`.

No limit on work ends in a proof: what lies beyond it is covered by a wider value, or left undecided with a reason.
"""

from typing import NamedTuple

# Work, counted in steps, so that results do not depend on the machine.

MOST_STATEMENTS = 100_000
"""Executed from one entry function."""
MOST_SOLVING = 1_500_000
"""Steps of propagation for one trace."""
STEPS_OF_A_STATEMENT = 60
MOST_EFFORT = 8_000_000
"""A task takes on no more functions after this many steps, well before a worker's time limit would cost it them all."""
DEEPEST = 64
"""Nested calls count two, and nested scopes one."""
LARGE_EXECUTION = 5_000
"""After so many statements, host functions of other files are left to executions of their own."""
CONTEXTS = ((400, 8), (2_000, 2), (MOST_STATEMENTS + 1, 1))
"""How many contexts a call site gets, while fewer than so many statements have been executed."""
CONTEXTS_FOR_A_RESULT = 6
"""A function with a result gets this many times more, since its caller depends on that result."""
CONTEXTS_FOR_A_KERNEL = 2
"""A kernel gets this many times more for all its launches together."""
COSTLY_FUNCTION, COSTLY_RUN = 400, 25
"""Once the runs of a function have cost so many statements, at so many a run, its further contexts are joined."""
WORK_FOR_CALLS_IN_A_TYPE, WORK_FOR_A_TYPE = 60, 1_000
"""After so many statements' worth of work on one type, the calls in it, and then its names, are unknown."""
MOST_OVERRUNS = 4
"""After so many types have run out of work, templates with a deduced result that call others are not followed."""
LARGE_KERNEL, WORK_FOR_A_KERNEL = 1_000, 10_000
"""Once a kernel of so many statements a run has cost so many, later functions' launches of it are not followed."""
LARGEST_LIBRARY_HEADER = 256 << 10
"""Calls are not followed into a header of more bytes, unless it has GPU code. It is an amalgamated library."""
MOST_JOINS = 3
"""How often the contexts that are left over of one function are joined and run."""
MOST_ALTERNATIVES = 3
"""Unlike values that a join keeps apart. The rest give way to their interval."""
MOST_WRAPPERS = 16
"""Functions that only instantiate one template. Of more, three are run, and the template with any constants."""
LONG_TABLE = 32
"""A function with so many rows of constants gives any value of each column, unless all its arguments are constants."""
MOST_OVERLOADS = 12
MOST_DEFINERS = 6
"""Files that are searched for a definition which no include leads to."""
MOST_HOPS = 4
"""How many files away from a target we look for callers."""
MOST_CALLER_FILES = {"kernel": 12, "host": 4, "device": 3, "both": 3}
"""How many files that mention a function we read, the nearest first."""
INCLUDERS_SCANNED, NEIGHBOURS_SCANNED = 12 << 20, 8 << 20
"""Beyond the named files and their headers: the bytes of files that include them, and of others, searched for names."""
MOST_BUILDS_TRIED, MOST_ARCHITECTURES = 12, 2
"""For one file: sets of defines that the preprocessor tries, and further architectures that are parsed."""
MOST_INCLUDERS = 24
"""That are asked for the macros and types which a header lacks."""
MOST_DEPENDENTS = 40
"""Files that are analysed because a linted header decides their integer types."""
SMALL_FUNCTION, CHECKING_FUNCTION = 60, 400
"""In nodes: a function that is always followed, and one that may be there only to check its arguments."""

# The size of what the engine keeps.

MOST_USES = 8
"""Of one step. If it has more, it must be proved on its own path alone."""
MOST_BRANCHES = 10
"""In a condition. A more tangled one gives way to a flag."""
MOST_CHOICES = 48
"""In a value. A more tangled one gives way to its interval."""
MOST_OFFSETS = 8
"""That wait on a pointer until it is used."""
MOST_ITEMS = 64
"""Of a braced list."""
MOST_CASES = 4
"""A `switch` with more gets a flag for its default."""
DEEPEST_TYPE = 6
"""How far the types and structs that a kernel is given are taken apart."""

# The search for proofs and witnesses.

MOST_TERMS = 400
"""In one question."""
QUICK_SEARCH, THOROUGH_SEARCH = 100, 1_500
"""Steps of propagation for a witness, before and after a proof is tried."""
MOST_SEARCHES = 2
"""For how many of a step's uses we look for a witness in vain."""
MOST_DOUBTS = 3
"""In how many contexts a step may fail to be proved, before we stop looking for a better witness."""

# What numbers are taken to mean.

LARGE = 1 << 29
"""A comparison with a constant from here up is about what fits in 32 bits."""
SMALL = 1 << 16
"""A counter or a loaded value that stays below this does not grow with the data."""
SCRAMBLER = 1 << 19
"""An odd factor of at least this size is a hash's, and wraps on purpose."""
LARGEST_TILE = 1024
"""A compile-time value that we cannot see is at most this."""
LARGEST_ELEMENT = 16
"""The bytes of a type that we cannot see."""
LARGEST_ALLOCATION = 1 << 40
"""In bytes. No witness gets past a larger one."""
HIGHEST_RANK = 64

# What a witness may assume.

WITHIN_REACH = 1 << 36
"""A witness that needs more elements is remote."""
MARGIN = 1 << 26
"""So is one that needs a 32-bit value this close to its maximum: a block, or a modest grid's stride."""
LARGEST_FACTOR = 1 << 26
"""Within reach, no single factor of a product is larger."""
SHORTEST_ROW = 64
"""Within reach, a count of rows is a count of rows at least this long."""
GUESSED_FACTOR, GUESSED_TILE, GUESSED_OTHER = 2, 16, 256
"""The most for a value that we failed to follow: as a factor, as an unseen constant factor, and elsewhere."""
MODEST_SIZE = 16
"""A size up to this is not what a test that we cannot model is about."""

# Python code, which its front end evaluates as far as it can.

PYTHON_EXPRESSIONS = 400_000
"""Evaluated for one launcher, with its kernels."""
PYTHON_CALLS = 6
"""Nested calls on the host."""
PYTHON_FUNCTION = 300
"""In nodes: the largest function of another file that is followed for its result or its checks."""
PYTHON_CHOICES = 8
"""The values that one name may have."""
PYTHON_ITEMS = 2_000
PYTHON_TURNS = 4
"""A loop over more items is run once, for any item."""
PYTHON_RANK = 6
KERNEL_CHOICES = 2
"""A kernel is lowered for both sides of so many compile-time choices that decide a width."""
MOST_LANES = 1 << 20
"""Triton compiles no larger block."""

# The most that is usual for a tensor in Python code. A witness that needs more is remote.

USUAL_ROWS, USUAL_TOKENS = 1 << 23, 1 << 20
"""The first axis of a matrix, and of a tensor with three axes. With more, it is a batch, and a usual integer."""
USUAL_COLUMNS = 1 << 19
USUAL_MIDDLE_AXIS, USUAL_LAST_AXIS = 1 << 10, 1 << 15
USUAL_VECTORS = 1 << 30
"""All axes but the last, multiplied. The rows of one tile span no more elements."""
USUAL_STRIDE = 1 << 26
USUAL_TABLE = 1 << 28
"""The elements of a tensor of indices, or of one that has fewer dimensions in its kernel than another."""
USUAL_INTEGER, USUAL_SIZE, USUAL_SETTING = 65_535, 16_384, 256
"""An integer that sizes a grid, any other integer, and one that has a smaller default."""
USUAL_HEADS = 128
"""An inner axis by which a batch is multiplied for a grid."""
USUAL_TURNS = 64
"""Of a loop that is unrolled."""

# What a finding takes.


class Shape(NamedTuple):
    """The most that a workload has of each thing."""

    rows: int
    """A tensor's first axis, or another size that is multiplied and is no inner one."""
    inner: int
    """An axis other than the first, or a factor of a stride."""
    added: int
    """A plain integer that is added to an axis, such as a padding."""
    stride: int
    """One that is given, in whatever unit the code has it."""
    pitch: int
    """One that is known to lie between the rows or the elements of a matrix."""
    span: int
    """A stride that the code multiplies together."""
    loaded: int
    blocks: int


EVERYDAY = Shape(
    rows=1 << 22,
    inner=(1 << 16) - 1,
    added=1 << 10,
    stride=1 << 26,
    pitch=1 << 20,
    span=1 << 28,
    loaded=1 << 20,
    blocks=1 << 27,
)
"""A finding that takes more is unusual: no error, and listed after the others."""
POSSIBLE = Shape(
    rows=1 << 40,
    inner=1 << 22,
    added=1 << 40,
    stride=1 << 40,
    pitch=1 << 29,
    span=1 << 40,
    loaded=1 << 40,
    blocks=1 << 40,
)
"""A finding that takes more is a note."""
LARGEST_TABLE = 1 << 30
"""A buffer of more 32-bit or 64-bit integers is unusual."""
FREE_ROWS = ((64, 1), (16, 1), (4, 1))
"""The length of a row that a witness leaves free, and the other free sizes. Shorter rows where there are several."""
SMALL_WORKLOAD, USUAL_WORKLOAD = 10**9, 32 * 10**9
FREE_SIZES = ((1024, 64), (512, 32), (256, 32), (256, 16), (128, 16), (64, 16), (64, 8), (16, 8), (16, 4), (4, 2))
"""A launch that fails on a small workload gets the first of these instead that keeps it within a usual one."""
UNKNOWN_ELEMENT = 2
"""The bytes of an element whose type we cannot see."""
MOST_SIZED_ACCESSES = 4
"""Of one buffer, those with the most symbols."""
PLAUSIBLE_SEARCH = 600
"""Steps of propagation for a witness of a better shape."""
MUCH_NEARER = 2.5
"""A later step of a chain leads its finding if it takes this many times less memory."""
