// Terms and rules as text.
//
//   (+ ?a (* 2 x))                                a pattern; a word that starts with ? is a variable
//   (+ ?a 0) => ?a                                a rewrite
//   (- 0 ?a) <=> (neg ?a)                         a rewrite in both directions
//   ?x = (f ?a), ?y = (g ?a) => ?x = (h ?y)       a rewrite of multi-patterns
//   ?x = (f ?a) = (g ?b) => ?z = (h ?a) = ?b      one class holds two patterns; a new variable stands for its pattern
//
// To be read and written, an operator has
//
//   static std::optional<Op> Parse(absl::string_view word, size_t arity);
//   std::string ToText() const;
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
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

// Equations, as on the left of a rule.
template <typename Op>
absl::StatusOr<MultiPattern<Op>> ParseMultiPattern(absl::string_view text) {
  internal::Parser<Op> parser(text);
  std::vector<Equation<Op>> equations = parser.ReadLeft();
  if (absl::Status status = parser.Finish(); !status.ok()) return status;
  return MultiPattern<Op>{std::move(equations), parser.names()};
}

template <typename G>
struct RuleText {
  // With an applier, `text` is just the left side. This is no aggregate, since GCC 12 crashes on lists of those.
  RuleText(std::string name, std::string text, Guard<G> guard = nullptr, Applier<G> applier = nullptr)
      : name(std::move(name)), text(std::move(text)), guard(std::move(guard)), applier(std::move(applier)) {}

  std::string name;
  std::string text;
  Guard<G> guard;
  Applier<G> applier;
};

namespace internal {

template <typename G>
absl::StatusOr<Rule<G>> ParseRule(const RuleText<G>& rule) {
  Parser<typename G::Operator> parser(rule.text);
  Rewriting<G> rewriting = {parser.ReadLeft(), {}, rule.guard, {}, rule.applier};
  bool is_two_way = false;
  if (rule.applier) {
    parser.ExpectOnePattern();
  } else {
    std::tie(rewriting.right, is_two_way) = parser.ReadRight(rewriting.left);
  }
  if (const absl::Status status = parser.Finish(); !status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(rule.name, ": ", status.message()));
  }
  rewriting.names = parser.names();
  if (is_two_way) {
    Rewriting<G> converse = rewriting;
    std::swap(converse.left, converse.right);
    converse.left[0].var = converse.right[0].var = RootOf(converse.left[0].pattern);
    converse.is_converse = true;
    rewriting.converse = RuleOf(rule.name, std::move(converse)).rewriting;
  }
  return RuleOf(rule.name, std::move(rewriting));
}

}  // namespace internal

// Any of the rewrites above. With <=>, the guard serves both directions. An error starts with `name`.
template <typename G>
absl::StatusOr<Rule<G>> ParseRewrite(std::string name, absl::string_view text,
                                     std::type_identity_t<Guard<G>> guard = nullptr) {
  return internal::ParseRule<G>({std::move(name), std::string(text), std::move(guard)});
}

// A table of rules, or the first error in it. For appliers, see apply.h.
//
//   ParseRules<MyEGraph>({{"commute", "(+ ?a ?b) => (+ ?b ?a)"}, {"cancel", "(/ ?a ?a) => 1", IsNotZero("?a")}})
template <typename G>
absl::StatusOr<std::vector<Rule<G>>> ParseRules(const std::vector<RuleText<G>>& texts) {
  std::vector<Rule<G>> rules;
  for (const RuleText<G>& text : texts) {
    absl::StatusOr<Rule<G>> rule = internal::ParseRule(text);
    if (!rule.ok()) return rule.status();
    rules.push_back(*std::move(rule));
  }
  return rules;
}

// Variables are written ?0, ?1 and so on. A shared part is written wherever it is used. A part that is longer than
// `width` on one line gets a line for each child.
template <typename Op>
std::string ToText(const Pattern<Op>& pattern, size_t width = std::numeric_limits<size_t>::max()) {
  std::vector<std::string> words;
  std::vector<double> lengths;  // With sharing, they may fit no integer.
  for (const auto& part : pattern.parts()) {
    words.push_back(part.op ? part.op->ToText() : absl::StrCat("?", part.var));
    auto length = static_cast<double>(words.back().size() + (part.children.empty() ? 0 : 2));
    for (const uint32_t child : part.children) length += 1 + lengths[child];
    lengths.push_back(length);
  }
  std::string text;
  std::vector<std::pair<size_t, size_t>> open = {{pattern.parts().size() - 1, 0}};  // A part, and its next child.
  while (!open.empty()) {
    const size_t index = open.back().first;
    const std::vector<uint32_t>& children = pattern.parts()[index].children;
    const size_t next = open.back().second++;
    if (next == 0) absl::StrAppend(&text, children.empty() ? "" : "(", words[index]);
    if (next < children.size()) {
      text += lengths[index] > static_cast<double>(width) ? "\n" + std::string(2 * open.size(), ' ') : " ";
      open.emplace_back(children[next], 0);
    } else {
      if (next > 0) text += ')';
      open.pop_back();
    }
  }
  return text;
}

}  // namespace untwist::egraph
