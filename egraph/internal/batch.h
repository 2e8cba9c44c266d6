// Instantiates a pattern for many matches at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/pattern.h"

namespace untwist::egraph::internal {

// Adding a node mostly waits for memory. Here each part is added for all matches in turn, so those waits overlap.
template <typename G>
class Batch {
 public:
  using Op = typename G::Operator;

  static constexpr size_t kMostRows = 64;

  // The class of `pattern` for each row of `width` variables in `rows`. Valid until the next call.
  absl::Span<const Id> Instantiate(G& egraph, const Pattern<Op>& pattern, absl::Span<const Id> rows, size_t width) {
    const size_t count = rows.size() / width;
    columns_.resize(pattern.parts().size() * count);
    Id* column = columns_.data();
    for (const auto& part : pattern.parts()) {
      if (part.op) {
        Add(egraph, part, {column, count});
      } else {
        for (size_t i = 0; i < count; ++i) column[i] = egraph.Find(rows[i * width + part.var]);
      }
      column += count;
    }
    return {column - count, count};
  }

 private:
  void Add(G& egraph, const typename Pattern<Op>::Part& part, absl::Span<Id> ids) {
    const size_t arity = part.children.size();
    children_.resize(arity * ids.size());
    for (size_t child = 0; child < arity; ++child) {
      const Id* const column = columns_.data() + part.children[child] * ids.size();
      for (size_t i = 0; i < ids.size(); ++i) children_[i * arity + child] = column[i];
    }
    // With the commonest arity as a constant, the loops over children unroll.
    if (arity == 2) {
      egraph.AddEach(*part.op, std::integral_constant<size_t, 2>(), children_.data(), ids, hashes_.data());
    } else {
      egraph.AddEach(*part.op, arity, children_.data(), ids, hashes_.data());
    }
  }

  std::array<uint32_t, kMostRows> hashes_ = {};
  std::vector<Id> columns_;  // For each part and row, its class.
  std::vector<Id> children_;
};

}  // namespace untwist::egraph::internal
