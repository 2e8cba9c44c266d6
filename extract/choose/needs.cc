#include "extract/choose/needs.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

namespace untwist::internal {
namespace {

// Need is transitive, so the latest few of a family's needs say nearly all.
constexpr size_t kLatestNeeds = 24;

bool Holds(const std::vector<int>& ascending, int value) { return std::ranges::binary_search(ascending, value); }

}  // namespace

Needs::Needs(const Families& families, bool counts_cyclic)
    : families_(families), before_(families.all().size()), is_needed_(before_.size()) {
  const int count = static_cast<int>(before_.size());
  for (int family = 0; family < count; ++family) before_[family] = CommonNeeds(family, false);

  // A cyclic producer may do without some of those. Then so may the family's readers, and in turn other cyclic ones.
  std::vector<bool> has_shrunk(count);
  const auto reads_shrunk = [&](const Producer& producer) {
    return std::ranges::any_of(producer.reads, [&](int read) { return has_shrunk[read]; });
  };
  for (bool goes_on = counts_cyclic; std::exchange(goes_on, false);) {
    for (int family = 0; family < count; ++family) {
      const Family& own = families.all()[family];
      has_shrunk[family] = false;
      if (own.cyclic.empty() && std::ranges::none_of(own.producers, reads_shrunk)) continue;
      const std::vector<int> common = CommonNeeds(family, true);
      has_shrunk[family] = std::erase_if(before_[family], [&](int need) { return !Holds(common, need); }) > 0;
      goes_on |= has_shrunk[family];
    }
  }

  for (const Id id : families.required()) {
    if (!families.IsAlwaysStored(id)) is_needed_[families.IndexOf(id)] = true;
  }
  for (int family = count - 1; family >= 0; --family) {
    if (!is_needed_[family]) continue;
    for (const int need : before_[family]) is_needed_[need] = true;
  }
}

bool Needs::IsCircular(int family, const Producer& producer) const {
  return std::ranges::any_of(producer.reads, [&](int read) { return read == family || Holds(before_[read], family); });
}

// What every producer of the family reads, or needs through what it reads.
std::vector<int> Needs::CommonNeeds(int family, bool counts_cyclic) const {
  std::optional<std::vector<int>> common;
  const std::vector<int>* reads = nullptr;
  std::vector<int> own;
  const auto meet = [&](const Producer& producer) {
    if (reads != nullptr && *reads == producer.reads) return;
    reads = &producer.reads;
    own = producer.reads;
    for (const int read : producer.reads) own.insert(own.end(), before_[read].begin(), before_[read].end());
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    if (!common) common = own;
    std::erase_if(*common, [&](int need) { return !Holds(own, need); });
  };
  std::ranges::for_each(families_.all()[family].producers, meet);
  if (!common) return {};
  if (counts_cyclic) {
    for (const Producer& producer : families_.all()[family].cyclic) {
      if (!IsCircular(family, producer)) meet(producer);
    }
  } else if (common->size() > kLatestNeeds) {
    // What the family reads directly stays, however much that is.
    const int earliest = common->end()[-static_cast<int>(kLatestNeeds)];
    std::erase_if(*common, [&](int need) { return need < earliest && !Holds(*reads, need); });
  }
  return *std::move(common);
}

}  // namespace untwist::internal
