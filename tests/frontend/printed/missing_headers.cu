#include <ATen/ATen.h>
#include "absent.h"

namespace cg = cooperative_groups;
using at::Tensor;

PROJECT_NAMESPACE_BEGIN

PROJECT_KERNEL PROJECT_BOUNDS(256) void hidden_attribute(Accessor<float, 2> in, index_type n) {
  const missing_t id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= n || in.size(0) < limits::kRows) return;
  PROJECT_PRAGMA_UNROLL
  for (int i = 0; i < kUnknown; ++i) in[id][i] = (missing_t)in[i] + *n;
  PROJECT_LOOP(i, n) { in[i] = cg::this_grid().thread_rank(); }
  PROJECT_STATEMENT(float, id)
  n = id ? n : in;
}

PROJECT_GLOBAL_VOID typeless(int* out) { out[threadIdx.x] = 0; }

Status Operator<Device>::Compute(Context* context) const { return run(this, context->input(0)); }

IMPLEMENT(scale)(const Tensor& self, c10::optional<int64_t> dim) {
  const int rows = self.size(0);
  auto view = self.packed_accessor32<scalar_t, 2>();
  std::vector<int64_t> sizes{rows, 2};
  CUSTOM_SWITCH(rows > 1, kMany, [&] { ops::launch<kMany><<<rows, 1>>>(view, Options{rows, 2}); });
  CUSTOM_BLOCK(self.dtype(), Element, { if (!rows) return; fill<Element>(new int[rows]); });
}

REGISTER_KERNEL(scale, GPU, float, double) {}
REGISTER_OTHER("scale", scale);

PROJECT_NAMESPACE_END
