// Layouts by number. A model repeats the same few, so each inverse and composition is worked out once.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "ir/layout.h"
#include "rules/language/interner.h"

namespace untwist::internal {

using LayoutId = uint32_t;
inline constexpr LayoutId kIdentity = 0;

class LayoutTable : public Interner<Layout> {
 public:
  LayoutTable() { Intern(Layout()); }

  LayoutId Inverse(LayoutId layout) const {
    const auto [found, is_new] = inverses_.try_emplace(layout);
    if (is_new) found->second = Intern((*this)[layout].Inverse());
    return found->second;
  }

  // As Layout::Then.
  std::optional<LayoutId> Then(LayoutId first, LayoutId second) const {
    if (first == kIdentity || second == kIdentity) return first == kIdentity ? second : first;
    const auto [found, is_new] = compositions_.try_emplace({first, second});
    if (std::optional<Layout> both = is_new ? (*this)[first].Then((*this)[second]) : std::nullopt) {
      found->second = Intern(*std::move(both));
    }
    return found->second;
  }

 private:
  mutable absl::flat_hash_map<LayoutId, LayoutId> inverses_;
  mutable absl::flat_hash_map<std::pair<LayoutId, LayoutId>, std::optional<LayoutId>> compositions_;
};

}  // namespace untwist::internal
