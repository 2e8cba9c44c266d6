// The e-nodes that patterns look for, by class and operator, in flat rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "egraph/id.h"

namespace untwist::egraph::internal {

// An operator with a number of children.
using Symbol = uint32_t;

// A class is read when it is first asked for, so a round costs what it visits. A sparse index is slower to ask, but
// takes no time for each id of the e-graph to set up.
template <typename G, bool kIsSparse = false>
class Index {
 public:
  using Op = typename G::Operator;

  // The nodes of one symbol in one class, the new ones first. Row i has its children from `cell(first + i * arity)`.
  struct Rows {
    Symbol symbol = 0;
    uint32_t first = 0;
    uint32_t new_count = 0;
    uint32_t count = 0;
  };

  // If any caller asks for `sorted`, the new rows and the old ones each ascend by their first child.
  Symbol Declare(const Op& op, size_t arity, bool sorted) {
    const Symbol symbol = symbols_.try_emplace({op, arity}, static_cast<Symbol>(symbols_.size())).first->second;
    is_sorted_.resize(symbols_.size());
    if (sorted) is_sorted_[symbol] = true;
    return symbol;
  }

  // Forgets what was read. `egraph` is rebuilt, and stays as it is while this is used.
  void Reset(const G& egraph) {
    egraph_ = &egraph;
    for (const Id id : read_) classes_[id] = {};
    read_.clear();
    rows_.clear();
    cells_.clear();
    if constexpr (!kIsSparse) classes_.resize(egraph.id_count());
  }

  const G& egraph() const { return *egraph_; }
  Id cell(size_t index) const { return cells_[index]; }

  // Quicker than Find(), but it may say yes wrongly.
  bool MayHave(Id eclass, Symbol symbol) { return (classes_[eclass].symbols & BitOf(symbol)) != 0; }

  Rows Find(Id eclass, Symbol symbol) {
    if (classes_[eclass].begin == kUnread) Read(eclass);
    if (!MayHave(eclass, symbol)) return {};
    for (uint32_t i = classes_[eclass].begin; rows_[i].count > 0; ++i) {
      if (rows_[i].symbol == symbol) return rows_[i];
    }
    return {};
  }

 private:
  static constexpr uint32_t kUnread = kNoId;

  struct Range {
    uint32_t begin = kUnread;
    uint32_t symbols = ~0U;  // Once it is read, the bit of each.
  };

  static uint32_t BitOf(Symbol symbol) { return uint32_t{1} << symbol % 32; }

  struct Entry {
    Symbol symbol;
    bool is_old;
    absl::Span<const Id> children;
  };

  [[gnu::noinline]] void Read(Id eclass) {
    entries_.clear();
    for (const auto& node : egraph_->Nodes(eclass)) {
      const auto found = symbols_.find(std::pair(node.op, node.children.size()));
      if (found != symbols_.end()) entries_.push_back({found->second, !node.is_new, node.children});
    }
    read_.push_back(eclass);
    classes_[eclass].symbols = 0;
    classes_[eclass].begin = static_cast<uint32_t>(rows_.size());
    for (auto begin = entries_.begin(); begin != entries_.end();) {
      const Symbol symbol = begin->symbol;
      classes_[eclass].symbols |= BitOf(symbol);
      const auto end =
          std::partition(begin, entries_.end(), [&](const Entry& entry) { return entry.symbol == symbol; });
      const auto old = std::partition(begin, end, [](const Entry& entry) { return !entry.is_old; });
      if (is_sorted_[symbol]) {
        std::stable_sort(begin, end, [](const Entry& a, const Entry& b) {
          return std::tie(a.is_old, a.children[0]) < std::tie(b.is_old, b.children[0]);
        });
      }
      rows_.push_back({symbol, static_cast<uint32_t>(cells_.size()), static_cast<uint32_t>(old - begin),
                       static_cast<uint32_t>(end - begin)});
      for (; begin != end; ++begin) {
        for (const Id child : begin->children) cells_.push_back(child);
      }
    }
    if (!entries_.empty()) rows_.emplace_back();
  }

  absl::flat_hash_map<std::pair<Op, size_t>, Symbol> symbols_;
  std::vector<bool> is_sorted_;  // By symbol.

  const G* egraph_ = nullptr;
  // By id: its part of `rows_`, which ends at one with no nodes.
  std::conditional_t<kIsSparse, absl::flat_hash_map<Id, Range>, std::vector<Range>> classes_;
  std::vector<Id> read_;
  std::vector<Rows> rows_;
  std::vector<Id> cells_;
  std::vector<Entry> entries_;  // Scratch.
};

}  // namespace untwist::egraph::internal
