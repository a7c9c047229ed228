"""Parse a folder's .cu and .cuh files with libclang and do nothing else: the floor for a linter built on it."""

import sys
from pathlib import Path

from clang.cindex import Index

FLAGS = "-x cuda --cuda-host-only -nocudainc -nocudalib -nostdinc -std=c++20 -ferror-limit=0 -fno-spell-checking"
KEEP_GOING = 0x200
PRELUDE = """
#define __CUDACC__ 1
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __launch_bounds__(...)
struct dim3 { unsigned x, y, z; __host__ __device__ dim3(unsigned = 1, unsigned = 1, unsigned = 1); };
extern const __device__ dim3 threadIdx, blockIdx, blockDim, gridDim;
int cudaConfigureCall(dim3, dim3, unsigned long = 0, void* = 0);
"""

if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    prelude = str(folder / "prelude-in-memory.h")
    index = Index.create()
    for path in sorted([*folder.rglob("*.cu"), *folder.rglob("*.cuh")]):
        arguments = [*FLAGS.split(), "-I", str(folder), "-include", prelude]
        index.parse(str(path), arguments, unsaved_files=[(prelude, PRELUDE)], options=KEEP_GOING)
