// Launches one kernel on buffers that lie between unmapped addresses, and prints a checksum of each.
// A buffer that is too large for the card is mapped over the same memory again and again, and summed at its ends.
#include <cuda.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace cudaidxlint {

template <typename T> __global__ void fill_part(Part part) {
  fill<T>(part, [&](long long i) { return initial<T>(part, i); });
}

__global__ void sum_part(const unsigned char* bytes, long long count, Count* total) {
  Count sum = 0;
  each(count, [&](long long i) { sum += bytes[i] * Count(noise(i)); });
  atomicAdd(total, sum);
}

class Run {
  struct Pair {
    long long first, second;
  };
  using Pairs = std::vector<Pair>;
  struct Buffer {
    const char* name;
    long long width, address;
    Pairs own, other;  // The first element and the length of each part.
  };
  static constexpr size_t guard = 1ull << 38;

  const char* size_;
  std::vector<long long> inputs_;
  std::vector<Buffer> buffers_;
  Pairs mapped_;

  void require(int status, const char* what) const {
    if (!status) return;
    std::printf("%s: %s: %s\n", size_, what, cudaGetErrorName(cudaError_t(status)));
    std::exit(1);
  }

 public:
  Run(const char* size, std::vector<long long> values) : size_(size), inputs_(values) {
    alarm(60);  // A wrapped counter can make a loop endless.
    require(cudaFree(nullptr), "no GPU");
  }

  ~Run() {
    for (const Pair& range : mapped_) cuMemUnmap(range.first, range.second);
  }

  long long address(int number) const { return buffers_[number].address; }

  // Each allocation is its bytes, and how often it is mapped in a row.
  void buffer(const char* name, long long width, long long before, Pairs allocations, Pairs own, Pairs other) {
    size_t total = 0;
    for (const Pair& each : allocations) total += each.first * each.second;
    CUdeviceptr start;
    require(cuMemAddressReserve(&start, total + 2 * guard, 1 << 21, 0, 0), "no addresses");
    CUdeviceptr end = start += guard;
    CUmemAllocationProp kind{};
    kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    for (const Pair& each : allocations) {
      CUmemGenericAllocationHandle memory;
      require(cuMemCreate(&memory, each.first, &kind, 0), "no memory");
      for (long long turn = 0; turn < each.second; ++turn, end += each.first) {
        require(cuMemMap(end, each.first, 0, memory, 0), "no mapping");
        mapped_.push_back({static_cast<long long>(end), each.first});
      }
      cuMemRelease(memory);
    }
    const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    require(cuMemSetAccess(start, total, &access, 1), "no access");
    require(cudaMemset(reinterpret_cast<void*>(start), 0xA5, before * width), "no guard band");
    buffers_.push_back({name, width, static_cast<long long>(start) + before * width, own, other});
    buffers_.back().own.push_back({-before, before});
    inputs_.push_back(buffers_.back().address);
  }

  template <typename T> void fill(int number, long long least, long long period, long long step) {
    const Buffer& buffer = buffers_[number];
    for (const Pairs* parts : {&buffer.own, &buffer.other}) {
      for (const Pair& at : *parts) {
        T* data = reinterpret_cast<T*>(buffer.address) + at.first;
        const Part part{data, nullptr, nullptr, nullptr, at.first, at.second, number, least, period, step};
        if (at.first >= 0) fill_part<T><<<4096, 256>>>(part);
      }
    }
  }

  void launch(void* kernel, dim3 grid, dim3 block, int shared, void (*pack)(const long long*, char*), int count,
              int slot) {
    long long* inputs;
    char* slots;
    require(cudaMalloc(&inputs, inputs_.size() * 8) || cudaMalloc(&slots, slot * (count + 1)), "no memory");
    cudaMemcpy(inputs, inputs_.data(), inputs_.size() * 8, cudaMemcpyHostToDevice);
    cudaMemset(slots, 0, slot * (count + 1));
    pack<<<1, 1>>>(inputs, slots);
    std::vector<char> bytes(slot * count);
    require(cudaMemcpy(bytes.data(), slots, bytes.size(), cudaMemcpyDeviceToHost), "no arguments");
    std::vector<void*> arguments;
    for (int number = 0; number < count; ++number) arguments.push_back(&bytes[number * slot]);
    if (shared < 0) {
      cudaFuncAttributes attributes;
      cudaFuncGetAttributes(&attributes, kernel);
      cudaDeviceGetAttribute(&shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
      shared -= attributes.sharedSizeBytes;
    }
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared);
    require(cudaLaunchKernel(kernel, grid, block, arguments.data(), shared, nullptr), "the launch failed");
    require(cudaDeviceSynchronize(), "the kernel faulted");
    for (const Buffer& buffer : buffers_) {
      Count sum, *total = reinterpret_cast<Count*>(slots + count * slot);
      cudaMemset(total, 0, sizeof sum);
      for (const Pair& at : buffer.own) {
        const auto* data = reinterpret_cast<const unsigned char*>(buffer.address + at.first * buffer.width);
        sum_part<<<4096, 256>>>(data, at.second * buffer.width, total);
      }
      require(cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost), "no checksum");
      std::printf("%s: %s has the checksum %016llx\n", size_, buffer.name, sum);
    }
  }
};

}  // namespace cudaidxlint
