// Ends every thread that is still in a loop at the deadline. The loops' own counters and tests are untouched.
// It is for NVRTC, which cannot assemble edited PTX.
namespace cudaidxlint {

__device__ inline void stop_if_late() {
  if (now() < cudaidxlint_deadline) return;
  cudaidxlint_stopped = 1;
  asm volatile("exit;" ::: "memory");
}

__device__ constexpr bool on_time() {
  if (!__builtin_is_constant_evaluated()) stop_if_late();
  return true;
}

}  // namespace cudaidxlint

#define for(...) for (__VA_ARGS__) if (!cudaidxlint::on_time()) {} else
#define while(...) while ((__VA_ARGS__) && cudaidxlint::on_time())
