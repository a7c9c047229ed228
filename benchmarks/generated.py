"""CUDA sources of any size, to measure how the time grows."""

from pathlib import Path


def kernel(name: str, statements: int = 4) -> str:
    """A kernel with its launcher. Every other statement has an offset that can overflow."""
    body = "".join(
        f"  const int at{n} = {'row * cols' if n % 2 else 'row % 64 * 128'} + threadIdx.x + {n};\n"
        f"  if (threadIdx.x + {n} < cols) out[at{n}] += in[at{n}];\n"
        for n in range(statements)
    )
    return (
        f"__global__ void {name}(float* out, const float* in, int cols) {{\n  const int row = blockIdx.x;\n{body}}}\n\n"
        f"void launch_{name}(float* out, const float* in, int rows, int cols) {{\n"
        f"  {name}<<<rows, 128>>>(out, in, cols);\n}}\n\n"
    )


def write_tree(folder: Path, files: int = 1, kernels: int = 1, statements: int = 4) -> Path:
    (folder / ".git").mkdir(parents=True)
    for file in range(files):
        text = "".join(kernel(f"add_{file}_{number}", statements) for number in range(kernels))
        (folder / f"add_{file}.cu").write_text("#include <cuda_runtime.h>\n\n" + text, encoding="utf-8")
    return folder
