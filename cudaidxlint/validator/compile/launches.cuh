// Records the shape of each <<<>>> launch. The linker's --wrap sends the runtime's own call through here.
#include <cstdio>
#include <exception>

namespace cudaidxlint {

struct Call {
  unsigned long long launches, widest_axis;
  int refused, error;
  char message[256];
};

static Call* current;

template <typename Body> void record(Call* call, Body body) {
  current = call;
  try {
    body();
  } catch (const std::exception& refusal) {
    call->refused = 1;
    std::snprintf(call->message, sizeof call->message, "%s", refusal.what());
    return;
  }
  if (const cudaError_t error = cudaGetLastError()) {
    call->error = 1;
    std::snprintf(call->message, sizeof call->message, "%s", cudaGetErrorName(error));
  }
}

}  // namespace cudaidxlint

extern "C" unsigned __real___cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);

extern "C" unsigned __wrap___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  cudaidxlint::Call& call = *cudaidxlint::current;
  ++call.launches;
  const unsigned long long axes[] = {1ull * grid.x * block.x, 1ull * grid.y * block.y, 1ull * grid.z * block.z};
  for (const unsigned long long threads : axes) {
    if (threads > call.widest_axis) call.widest_axis = threads;
  }
  return __real___cudaPushCallConfiguration(grid, block, shared, stream);
}
