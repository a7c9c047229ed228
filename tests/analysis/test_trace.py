"""What the engine hands to the judge."""

from dataclasses import FrozenInstanceError

import pytest
from tracing import trace_of_last_function

from cudaidxlint.trace.printer import show

PROGRAM = """\
int pitch_for(int cols);
__global__ void clear(float* p, int pitch) {
  const int row = blockIdx.x;
  p[row * pitch] = 0;
}
void run(float* p, int rows, int cols) {
  if (rows > 1000) return;
  clear<<<rows, 32>>>(p, pitch_for(cols));
}
"""


@pytest.fixture
def trace(tmp_path):
    return trace_of_last_function(PROGRAM, str(tmp_path / "a.cu"))


def test_it_prints_steps_uses_launches_and_imprecisions(trace):
    assert show(trace, lambda span: str(PROGRAM.count("\n", 0, span.start) + 1)).splitlines() == [
        "trace of run",
        "launch clear(pitch = pitch_for(…)) at 8: grid rows, 1, 1; block 32, 1, 1 if rows <= 1000",
        "step arithmetic at 4, open: int pitch_for(…) * blockIdx.x if rows <= 1000 and 1 <= rows",
        "  use offset at 4: pitch_for(…) * blockIdx.x",
        "imprecision unknown-call at 8: pitch_for(…)",
    ]


def test_it_is_frozen(trace):
    with pytest.raises(FrozenInstanceError):
        trace.steps = ()
    with pytest.raises(AttributeError):
        trace.steps[0].uses = ()
