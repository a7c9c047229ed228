void retry(long n) {
  static int calls = 0;
  thread_local int depth = 0;
  extern int shared_count;
  extern __shared__ float tile[];
again:
  if (n < 0) goto done;
  do {
    try {
      if (n > 4) break;
    } catch (const Error& error) {
      goto again;
    } catch (...) {
      ++calls;
    }
  } while (0);
done:;
}

__device__ int lane(int a) {
  int id;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(id), [sum] "+r"(a) : "r"(a + 1) : "memory");
  return id;
}
