"""Mended files keep everything but the edit."""

import os
import stat
import subprocess
from pkgutil import resolve_name

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cudaidxlint.cli.main import main
from cudaidxlint.fixes.splices import Edited, Splice

BAD = b"// caf\xe9 \xd6\xd0\n__global__ void k(float* p) {\n\tint i = blockIdx.x * blockDim.x;\n\tp[i] = 0;\n}"
GOOD = b"#include <cstdint>\n" + BAD.replace(b"int i = blockIdx.x", b"int64_t i = static_cast<int64_t>(blockIdx.x)")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("mark", "ending"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
@pytest.mark.parametrize("name", ["a \xe9.cu", 'a"\tb.cu'])
def test_git_applies_the_patch_to_what_fix_writes(tmp_path, mark, ending, name):
    path = tmp_path / name
    bad, good = (mark + content.replace(b"\n", ending) for content in (BAD, GOOD))
    path.write_bytes(bad)
    main([name, "--diff", "--output", "fix.patch"])
    assert path.read_bytes() == bad
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply", "fix.patch"], check=True, capture_output=True)
    assert path.read_bytes() == good
    path.write_bytes(bad)
    assert main([name, "--fix"]) == 0
    assert path.read_bytes() == good


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_and_mode_are_kept(tmp_path, link):
    real = tmp_path / "real.cu"
    real.write_bytes(BAD)
    real.chmod(0o640)
    link("real.cu", "link.cu")
    assert main(["link.cu", "--fix"]) == 0
    assert real.read_bytes() == GOOD
    assert os.path.samefile("link.cu", real)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert sorted(os.listdir()) == ["link.cu", "real.cu"]


def test_a_file_that_was_not_named_is_not_edited(tmp_path):
    (tmp_path / "k.cuh").write_bytes(BAD)
    (tmp_path / "run.cu").write_text('#include "k.cuh"\nvoid run(float* p, int n) { k<<<n, 256>>>(p); }\n')
    assert main(["run.cu", "--fix"]) == 1
    assert (tmp_path / "k.cuh").read_bytes() == BAD


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.dictionaries(st.integers(0, 9), st.tuples(st.integers(0, 2), st.text("xy", max_size=3))))
def test_every_kept_byte_maps_back_to_its_place(edits):
    original = bytes(range(30))
    edited = Edited(original, [Splice("", 3 * at, 3 * at + size, 0, text) for at, (size, text) in edits.items()])
    for offset, byte in enumerate(edited.content):
        if byte in original:
            assert edited.original(offset, offset + 1) == (byte, byte + 1)


@pytest.mark.parametrize("moment", ["cudaidxlint.fixes.repair.repair", "cudaidxlint.fixes.cpp.spelling.settle"])
@pytest.mark.parametrize("saved", [b"// all gone\n", BAD + b"\n// more\n"])
def test_a_file_that_is_edited_meanwhile_stays_as_it_was_saved(tmp_path, monkeypatch, capsys, moment, saved):
    path, original = tmp_path / "a.cu", resolve_name(moment)
    path.write_bytes(BAD)
    monkeypatch.setattr(moment, lambda *arguments: path.write_bytes(saved) and original(*arguments))
    assert main(["a.cu", "--fix"]) == 2
    assert path.read_bytes() == saved
    assert "a.cu: changed while it was being linted, so nothing was fixed" in capsys.readouterr().err


def test_after_fix_the_summary_offers_only_what_was_not_tried(tmp_path, capsys):
    (tmp_path / "k.cuh").write_bytes(BAD)
    (tmp_path / "run.cu").write_text('#include "k.cuh"\nvoid run(float* p, int n) { k<<<n, 256>>>(p); }\n')
    main(["run.cu"])
    assert "--fix can mend 1" in capsys.readouterr().err
    main(["run.cu", "--fix"])
    out, err = capsys.readouterr()
    assert "can mend" not in err
    assert "not being linted" in out


@pytest.mark.parametrize("header", ["make.h", "make.cuh"])
def test_a_header_that_c_includes_is_written_in_c(tmp_path, header):
    make = "static inline void make(void** p, int r, int c) { size_t n = r * c; cudaMalloc(p, n); }\n"
    (tmp_path / header).write_text(f"// Needs no template.\n#include <cuda_runtime_api.h>\n{make}")
    (tmp_path / "user.c").write_text(f'#include "{header}"\n')
    (tmp_path / "run.cu").write_text(f'#include "{header}"\nvoid run(void** p, int r, int c) {{ make(p, r, c); }}\n')
    assert main([header, "run.cu", "--fix"]) == 0
    assert "size_t n = (size_t)r * c;" in (tmp_path / header).read_text()


def test_a_c_file_gets_the_c_header(tmp_path):
    launch = "cudaLaunchKernel(k, grid, block, p, 0, 0);"
    head = "void make(void** p, int r, int c, void* k, dim3 grid, dim3 block)"
    (tmp_path / "make.c").write_text(f"{head} {{ int n = r * c; cudaMalloc(p, n); {launch} }}\n")
    assert main(["make.c", "--fix"]) == 0
    assert (tmp_path / "make.c").read_text().startswith("#include <stdint.h>\n")
    assert "int64_t n = (int64_t)r * c;" in (tmp_path / "make.c").read_text()


def test_a_read_only_file_stops_the_run_before_any_is_written(tmp_path, capsys, monkeypatch):
    contents = {"a.cu": BAD, "b.cu": BAD.replace(b"void k", b"void other")}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    # The superuser may write any file, so its mode would not do.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or not str(path).endswith("b.cu"))
    assert main(["--fix"]) == 2
    assert "b.cu: the file is read-only, so nothing was fixed" in capsys.readouterr().err
    assert {name: (tmp_path / name).read_bytes() for name in contents} == contents


def test_a_loops_bound_is_not_widened_without_its_counter(tmp_path, capsys):
    loop = "for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)"
    (tmp_path / "loop.h").write_text(f"#define EACH(i, n) {loop}\n")
    kernel = '#include "loop.h"\n__global__ void k(float* p, int m, int c) { EACH(at, m * c) p[at] = 0; }\n'
    kernel += "void run(float* p, int m, int c) { k<<<(long{m} * c + 511) / 512, 512>>>(p, m, c); }\n"
    (tmp_path / "k.cu").write_text(kernel)
    main(["k.cu"])
    assert "unsafe fix: cast `m` to int64_t, declare `at` as int64_t" in capsys.readouterr().out
    assert main(["k.cu", "--fix", "--unsafe-fixes"]) == 1
    assert (tmp_path / "k.cu").read_text() == kernel
    assert main(["k.cu", "loop.h", "--fix", "--unsafe-fixes"]) == 0
    assert "for (int64_t i = " in (tmp_path / "loop.h").read_text()
