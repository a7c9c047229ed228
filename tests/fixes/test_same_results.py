"""Generated kernels give the same results on the CPU before and after --fix."""

from random import Random

import pytest
from generated_uses import COMPILER, kernel_body, kernels_of, program, results

pytestmark = pytest.mark.skipif(not COMPILER, reason="needs g++ or clang++ to run the kernels")


@pytest.mark.parametrize(("seed", "unsafe"), [(1, False), (2, True)])
def test_a_fix_changes_no_result(mender, tmp_path, seed, unsafe):
    random = Random(seed)
    source = program(random, [kernel_body(random) for _ in range(50)])
    fixed = mender.fixed(source, unsafe)
    before, after = results(source, tmp_path), results(fixed, tmp_path)
    assert len(before) == 50
    assert [kernel for at, kernel in enumerate(kernels_of(fixed)) if after[at : at + 1] != [before[at]]] == []
    assert len(set(kernels_of(fixed)) - set(kernels_of(source))) >= 25


def test_a_file_saved_on_windows_gets_the_same_edits(mender):
    random = Random(3)
    source = program(random, [kernel_body(random) for _ in range(12)]).replace("(x) ((x)", "(x) \\\n  ((x)")
    saved = "\xef\xbb\xbf" + source.replace("\n", "\r\n")
    assert mender.fixed(saved) == "\xef\xbb\xbf" + mender.fixed(source).replace("\n", "\r\n") != saved
