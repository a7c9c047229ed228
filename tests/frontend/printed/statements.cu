__device__ int control(int n, const Items& items) {
  for (;;) { if (n) break; else continue; }
  for (int i = 0, j = 1; ; ++i) n += j;
  for (; n < 3;) n++;
  for (const auto& item : items) n += item.size;
  for (auto [key, value] : items.table()) n += key * value;
  while (n > 4) n /= 2;
  do { n--; } while (n);
  do { int n = 2; } while (0);
  do { if (n) break; n = 1; } while (0);
  if (int m = n * 2; m > 3) return m;
  if (auto* p = items.find(n)) return *p;
  if constexpr (Items::kSorted) { n = 0; }
  switch (items.kind) {
    case 1:
    case Kind::Two: n = 2;
    case kThree: { n = 3; break; }
    default: throw std::runtime_error("kind");
  }
  try { n = items.at(1); } catch (const std::exception& error) { n = 0; }
  __shared__ float tile[kRows][32 + 1];
  extern __shared__ int dynamic[];
  static int calls = 0;
  const int doubled = ({ int t = n; t * 2; });
  auto add = [=, base = n + 1] __device__(auto x, int y) mutable -> int64_t { return base + x + y; };
  goto done;
done:
  return add(doubled, 2);
}
