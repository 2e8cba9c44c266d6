// Terms, with or without variables.
//
//   Node(kAdd, {Var(0), Node(kZero)})
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "egraph/id.h"

namespace untwist::egraph {

// Stands for any class, and for the same one wherever it is repeated. Indexes are small and not negative.
struct Var {
  explicit Var(int index) : index(index) {}
  int index;
};

template <typename Op>
class Pattern {
 public:
  struct Part {
    std::optional<Op> op;  // None for a variable.
    int var = 0;
    std::vector<uint32_t> children;  // Indices of earlier parts.

    friend bool operator==(const Part&, const Part&) = default;
  };

  // The last part is the whole, and has all the others below it. A part may be the child of several.
  explicit Pattern(std::vector<Part> parts) : parts_(std::move(parts)) {}

  // NOLINTNEXTLINE(google-explicit-constructor): a variable is a pattern.
  Pattern(Var var) : parts_{{std::nullopt, var.index, {}}} {}

  Pattern(const Op& op, const std::vector<Pattern>& children) {
    Part whole{op, 0, {}};
    for (const Pattern& child : children) {
      const auto offset = static_cast<uint32_t>(parts_.size());
      for (Part part : child.parts_) {
        for (uint32_t& index : part.children) index += offset;
        parts_.push_back(std::move(part));
      }
      whole.children.push_back(static_cast<uint32_t>(parts_.size() - 1));
    }
    parts_.push_back(std::move(whole));
  }

  absl::Span<const Part> parts() const { return parts_; }

  // One more than the highest index of a variable.
  int var_count() const {
    int count = 0;
    for (const Part& part : parts_) count = std::max(count, part.op ? 0 : part.var + 1);
    return count;
  }

  // Adds the term in which each variable is the class at its index in `vars`, and returns the class of that.
  template <typename G>
  Id Instantiate(G& egraph, absl::Span<const Id> vars = {}) const {
    std::vector<Id> ids;
    std::vector<Id> children;
    for (const Part& part : parts_) {
      children.clear();
      for (const uint32_t child : part.children) children.push_back(ids[child]);
      ids.push_back(part.op ? egraph.Add(*part.op, children) : vars.at(part.var));
    }
    return ids.back();
  }

 private:
  std::vector<Part> parts_;
};

// The pattern op(children...).
template <typename Op>
Pattern<Op> Node(const Op& op, const std::vector<Pattern<Op>>& children = {}) {
  return Pattern<Op>(op, children);
}

// One line of a multi-pattern: the class `var` holds `pattern`.
template <typename Op>
struct Equation {
  Var var;
  Pattern<Op> pattern;
};

}  // namespace untwist::egraph
