"""What the engine hands to the judge."""

from dataclasses import FrozenInstanceError
from types import SimpleNamespace

import pytest

from cudaidxlint.engine.entries import link
from cudaidxlint.engine.execute import execute
from cudaidxlint.frontends.cpp.api import ParseOptions, lower
from cudaidxlint.trace.printer import show
from cudaidxlint.workspace.inputs import Options
from cudaidxlint.workspace.library import load_library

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
    options = Options(load_library())
    unit = lower(str(tmp_path / "a.cu"), PROGRAM.encode(), ParseOptions(), options.library)
    sources = SimpleNamespace(unit=lambda _: unit, definers=lambda _: (), facts=lambda _: ())
    return execute(link(sources, options), options, unit.functions[-1], None, ())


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
