"""Source in, printed IR out. `pytest tests/frontend --update-ir` rewrites the expected texts."""

from pathlib import Path

import pytest

from cudaidxlint.ir.printer import show_unit


@pytest.mark.parametrize("source", sorted((Path(__file__).parent / "printed").glob("*.cu")), ids=lambda path: path.stem)
def test_printed_ir(source, lowered, request):
    unit = lowered(source.read_bytes())
    expected = source.with_suffix(".ir")
    if request.config.getoption("--update-ir", default=False):
        expected.write_text(show_unit(unit))
    assert show_unit(unit) == expected.read_text()
    assert not unit.launches.lost
    assert not unit.builtins.lost
    assert not unit.lost
