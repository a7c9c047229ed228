import pytest

from cudaidxlint.validator.casefile import load_case
from cudaidxlint.validator.compile.ptx import with_watchdog
from cudaidxlint.validator.placement import PAGE, NoRoom, place
from cudaidxlint.workspace.library import data_folder

CASE = load_case(data_folder("fixtures") / "late-widening")
ROOM = 2**30


def test_a_buffer_that_does_not_fit_is_refused_unless_the_case_lets_it_fold():
    with pytest.raises(NoRoom, match=r"and 1\.0 GiB are free"):
        place(CASE, "above", ROOM)


def test_a_folded_buffer_has_all_its_addresses_and_both_ends_of_its_own():
    [placed] = place(CASE._replace(fold=True), "above", ROOM)
    head, tail = placed.own
    length = placed.after.first
    assert placed.bytes <= ROOM < 2**32 < length < sum(size * times for size, times in placed.allocations)
    assert (head.first, tail.first + tail.length) == (0, length)
    assert 2**32 % placed.folded[0].length >= PAGE, "an offset that wraps would meet the same memory"


def test_the_watchdog_stands_before_backward_branches_only():
    lines = with_watchdog("@%p1 bra $L_end;\n$L_top:\n@%p2 bra $L_top;\n$L_end:\nret;").splitlines()
    assert ["globaltimer" in line for line in lines] == [False, False, True, False, False, False]
