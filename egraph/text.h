// Terms and rules as text.
//
//   (+ ?a (* 2 x))                                a pattern; a word that starts with ? is a variable
//   (+ ?a 0) => ?a                                a rewrite
//   ?x = (f ?a), ?y = (g ?a) => ?x = (h ?y)       a multi-pattern
//
// To be read and written, an operator has
//
//   static std::optional<Op> Parse(absl::string_view word, size_t arity);
//   std::string ToText() const;
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "egraph/internal/parser.h"
#include "egraph/pattern.h"
#include "egraph/rewrite.h"

namespace untwist::egraph {

// Variables are numbered in the order in which they first occur. An error gives its place.
template <typename Op>
absl::StatusOr<Pattern<Op>> ParsePattern(absl::string_view text) {
  internal::Parser<Op> parser(text);
  Pattern<Op> pattern = parser.ReadPattern();
  if (absl::Status status = parser.Finish(); !status.ok()) return status;
  return pattern;
}

// A rewrite or a multi-pattern. An error starts with `name`.
template <typename G>
absl::StatusOr<Rule<G>> ParseRewrite(std::string name, absl::string_view text,
                                     std::type_identity_t<Guard<G>> guard = nullptr) {
  internal::Parser<typename G::Operator> parser(text);
  auto [left, right] = parser.ReadRule();
  if (const absl::Status status = parser.Finish(); !status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(name, ": ", status.message()));
  }
  return internal::RuleOf<G>(std::move(name), {std::move(left), std::move(right), std::move(guard), parser.names()});
}

// Variables are written ?0, ?1 and so on. A shared part is written wherever it is used.
template <typename Op>
std::string ToText(const Pattern<Op>& pattern) {
  std::string text;
  std::vector<std::pair<size_t, size_t>> open = {{pattern.parts().size() - 1, 0}};  // A part, and its next child.
  while (!open.empty()) {
    const auto& part = pattern.parts()[open.back().first];
    const size_t next = open.back().second++;
    if (next == 0) {
      absl::StrAppend(&text, part.children.empty() ? "" : "(",
                      part.op ? part.op->ToText() : absl::StrCat("?", part.var));
    }
    if (next < part.children.size()) {
      text += ' ';
      open.emplace_back(part.children[next], 0);
    } else {
      if (next > 0) text += ')';
      open.pop_back();
    }
  }
  return text;
}

}  // namespace untwist::egraph
