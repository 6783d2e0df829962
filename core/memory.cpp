#include <malloc.h>
#include <sys/mman.h>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>

namespace hindsight {

PageBuffer::PageBuffer(int64_t bytes) : size_(bytes) {
  if (bytes == 0) return;
  const auto length = static_cast<size_t>(bytes);
  void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    throw Error("out of memory: the system refused {} MiB; use smaller batches or a narrower model",
                length >> 20U);
  }
  madvise(pages, length, MADV_HUGEPAGE);  // Only advice: a refusal costs speed alone.
  pages_ = {static_cast<std::byte*>(pages), Unmap{length}};
}

void PageBuffer::Unmap::operator()(std::byte* pages) const { munmap(pages, bytes); }

void release_free_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace hindsight
