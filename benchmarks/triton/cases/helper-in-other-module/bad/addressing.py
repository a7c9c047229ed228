import triton


@triton.jit
def plane_start(base, plane, stride):
    return base + plane * stride  # BUG: offset-overflow
