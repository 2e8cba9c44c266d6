#include "ir/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

namespace untwist::internal {
namespace {

struct Unmap {
  size_t size;

  void operator()(void* start) const { munmap(start, size); }
};

}  // namespace

std::shared_ptr<const void> OwnerOfMapping(void* start, size_t size) { return {start, Unmap{size}}; }

void ReleasePages(const std::shared_ptr<const void>& owner, absl::string_view bytes) {
  if (std::get_deleter<Unmap>(owner) == nullptr) return;
  const size_t lead = (bytes.data() - static_cast<const char*>(owner.get())) % getpagesize();
  madvise(const_cast<char*>(bytes.data() - lead), lead + bytes.size(), MADV_DONTNEED);
}

}  // namespace untwist::internal
