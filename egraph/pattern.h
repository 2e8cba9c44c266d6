// Terms, with or without variables.
//
//   Node(kAdd, {Var(0), Node(kZero)})
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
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

namespace internal {

// Gives a variable the index that its name has in `names`. A new name keeps its own index, unless another has that.
inline void NumberByName(const std::string& name, int& var, std::vector<std::string>& names) {
  if (name.empty()) return;
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end() && names[var].empty()) {
    names[var] = name;
    return;
  }
  var = static_cast<int>(found - names.begin());
  if (found == names.end()) names.push_back(name);
}

// The class of a pattern, from `of_variable(part)` and `of_node(op, children)`; or kNoId as soon as one gives that.
template <typename P, typename OfVariable, typename OfNode>
Id Evaluate(const P& pattern, const OfVariable& of_variable, const OfNode& of_node) {
  std::vector<Id> ids;
  std::vector<Id> children;
  for (const auto& part : pattern.parts()) {
    children.clear();
    for (const uint32_t child : part.children) children.push_back(ids[child]);
    ids.push_back(part.op ? of_node(*part.op, children) : of_variable(part));
    if (ids.back() == kNoId) break;
  }
  return ids.back();
}

}  // namespace internal

// A variable that was read from text has a name as well as an index. Where patterns meet, in a rule or below one
// operator, it goes by that name.
template <typename Op>
class Pattern {
 public:
  struct Part {
    std::optional<Op> op;  // None for a variable.
    int var = 0;
    std::vector<uint32_t> children;  // Indices of earlier parts.
    std::string name = {};           // Of a variable, such as "?a".

    // Internal.
    Id ClassIn(absl::Span<const Id> vars) const {
      if (static_cast<size_t>(var) < vars.size() && vars[var] != kNoId) return vars[var];
      throw std::out_of_range("no class is given for " + (name.empty() ? "Var(" + std::to_string(var) + ")" : name));
    }

    friend bool operator==(const Part& a, const Part& b) {
      return a.op == b.op && a.var == b.var && a.children == b.children;
    }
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
    std::vector<std::string> names(var_count());
    for (Part& part : parts_) internal::NumberByName(part.name, part.var, names);
  }

  absl::Span<const Part> parts() const { return parts_; }

  // One more than the highest index of a variable.
  int var_count() const {
    int count = 0;
    for (const Part& part : parts_) count = std::max(count, part.op ? 0 : part.var + 1);
    return count;
  }

  // By index. A variable without a name has the empty one.
  std::vector<std::string> names() const {
    std::vector<std::string> names(var_count());
    for (const Part& part : parts_) {
      if (!part.name.empty()) names[part.var] = part.name;
    }
    return names;
  }

  // Adds the term in which each variable is the class at its index in `vars`, and returns the class of that. Throws
  // std::out_of_range for a variable that has none. To take the classes from a match, by name, see apply.h.
  template <typename G>
  Id Instantiate(G& egraph, absl::Span<const Id> vars = {}) const {
    return internal::Evaluate(
        *this, [&](const Part& variable) { return variable.ClassIn(vars); },
        [&](const Op& op, absl::Span<const Id> children) { return egraph.Add(op, children); });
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

// Equations that hold together, with one numbering of their variables. ParseMultiPattern() makes one.
template <typename Op>
struct MultiPattern {
  std::vector<Equation<Op>> equations;
  std::vector<std::string> names;  // By index.
};

}  // namespace untwist::egraph
