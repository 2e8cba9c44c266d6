// A small language for the tests, with constant folding.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/types/span.h"
#include "egraph/egraph.h"
#include "egraph/pattern.h"

namespace untwist::egraph {

struct Symbol {
  char kind;  // '#' for a number, 'x' for an unknown, and otherwise a function.
  int64_t value = 0;

  bool operator==(const Symbol&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Symbol& symbol) {
    return H::combine(std::move(state), symbol.kind, symbol.value);
  }
};

inline constexpr Symbol kPlus{'+'};
inline constexpr Symbol kTimes{'*'};
inline constexpr Symbol kF{'f'};
inline constexpr Symbol kG{'g'};
constexpr Symbol Number(int64_t value) { return {'#', value}; }
constexpr Symbol Unknown(int64_t index) { return {'x', index}; }

// Knows the value of a class, and puts that number in it.
struct Folding {
  using Data = std::optional<int64_t>;

  Data Make(const EGraph<Symbol, Folding>& egraph, const Symbol& op, absl::Span<const Id> children, Id /*id*/) {
    if (op.kind == '#') return op.value;
    if (op != kPlus && op != kTimes) return std::nullopt;
    const Data a = egraph.data(children[0]);
    const Data b = egraph.data(children[1]);
    if (!a || !b) return std::nullopt;
    return op == kPlus ? *a + *b : *a * *b;
  }

  Merged Merge(Data& into, Data from) {
    const Merged merged{!into && from, into && !from};
    if (!into) into = from;
    return merged;
  }

  void Modify(EGraph<Symbol, Folding>& egraph, Id id) {
    if (const Data value = egraph.data(id)) egraph.Union(id, egraph.Add(Number(*value), {}));
  }
};

using Plain = EGraph<Symbol>;
using Folded = EGraph<Symbol, Folding>;

}  // namespace untwist::egraph
