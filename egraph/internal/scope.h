// The variables of a rule whose patterns were made apart from each other.
#pragma once

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "egraph/pattern.h"

namespace untwist::egraph::internal {

// A variable is bound if it has a name here. One that came without is called as ToText() writes it.
class Scope {
 public:
  template <typename Op>
  Scope(std::string rule, const Pattern<Op>& left) : rule_(std::move(rule)), names_(left.names()) {
    Bind(left);
  }

  // Gives both sides one numbering.
  template <typename Op>
  Scope(std::string rule, std::vector<Equation<Op>>& left, std::vector<Equation<Op>>& right) : rule_(std::move(rule)) {
    if (left.empty()) Fail("the left side is empty");
    for (const auto& [var, pattern] : left) Reserve(std::max(var.index + 1, pattern.var_count()));
    for (const Equation<Op>& equation : right) Reserve(equation.var.index + 1);
    for (Equation<Op>& equation : left) {
      equation.pattern = Renumbered(equation.pattern, [&](auto& part) { NumberByName(part.name, part.var, names_); });
      const auto& whole = equation.pattern.parts().back();
      if (!whole.op && (&equation != &left[0] || whole.var != equation.var.index)) {
        Fail("a pattern on the left side is just a variable");
      }
    }
    for (const auto& [var, pattern] : left) {
      Bind(var.index);
      Bind(pattern);
    }
    for (Equation<Op>& equation : right) {
      equation.pattern = Use(equation.pattern);
      Bind(equation.var.index);
    }
  }

  // A pattern of the right side, in the numbering of the left.
  template <typename Op>
  Pattern<Op> Use(const Pattern<Op>& pattern) const {
    return Renumbered(pattern, [&](auto& part) {
      const bool has_name = !part.name.empty();
      if (has_name) part.var = static_cast<int>(std::find(names_.begin(), names_.end(), part.name) - names_.begin());
      if (static_cast<size_t>(part.var) < names_.size() && !names_[part.var].empty()) return;
      Fail((has_name ? '"' + part.name + '"' : "Var(" + std::to_string(part.var) + ")") + " is not on the left side");
    });
  }

  const std::vector<std::string>& names() const { return names_; }

 private:
  template <typename Op, typename Renumber>
  static Pattern<Op> Renumbered(const Pattern<Op>& pattern, const Renumber& renumber) {
    std::vector<typename Pattern<Op>::Part> parts(pattern.parts().begin(), pattern.parts().end());
    for (auto& part : parts) {
      if (!part.op) renumber(part);
    }
    return Pattern<Op>(std::move(parts));
  }

  void Reserve(size_t count) { names_.resize(std::max(names_.size(), count)); }

  void Bind(int var) {
    if (names_[var].empty()) names_[var] = "?" + std::to_string(var);
  }

  template <typename Op>
  void Bind(const Pattern<Op>& pattern) {
    for (const auto& part : pattern.parts()) {
      if (!part.op) Bind(part.var);
    }
  }

  [[noreturn]] void Fail(const std::string& cause) const { throw std::invalid_argument(rule_ + ": " + cause); }

  std::string rule_;
  std::vector<std::string> names_;
};

}  // namespace untwist::egraph::internal
