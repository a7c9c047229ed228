"""Lowers Triton kernels and their Python launchers to the IR, without importing or running them.

It evaluates what Python settles by itself: names, tuples, keywords, closures, element types and calls. What is left,
integers, pointers and the branches on them, becomes IR. So `x_ptr + tl.program_id(0) * stride` becomes
`x_ptr + cast<i32>(blockIdx.x) * fits<i32>(stride)`, in a copy of the kernel that stands inside its launch.
"""
