// Reads the text of patterns and rules.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "egraph/match.h"
#include "egraph/pattern.h"

namespace untwist::egraph::internal {

// After an error it reads nothing more, and what it returns is of no use.
template <typename Op>
class Parser {
 public:
  // Matching recurses once for each operator on the left of a rule.
  static constexpr size_t kMostLeftParts = 1000;

  explicit Parser(absl::string_view text) : text_(text) { Advance(); }

  Pattern<Op> ReadPattern() {
    std::vector<Part> parts;
    std::vector<std::pair<absl::string_view, Part>> open;
    do {
      if (Accept("(")) {
        open.emplace_back(word_, Part());
        if (!IsWord() || IsVariable()) Expected("an operator");
        Advance();
        continue;
      }
      if (!open.empty() && Accept(")")) {
        parts.push_back(WithOperator(open.back().first, std::move(open.back().second)));
        open.pop_back();
      } else {
        parts.push_back(ReadLeaf());
      }
      if (!open.empty()) open.back().second.children.push_back(static_cast<uint32_t>(parts.size() - 1));
    } while (!open.empty() && status_.ok());
    return status_.ok() ? Pattern<Op>(std::move(parts)) : Pattern<Op>(Var(0));
  }

  // One pattern, or equations.
  std::vector<Equation<Op>> ReadLeft() {
    is_multi_ = IsVariable() && WordAfter(word_) == "=";
    std::vector<Equation<Op>> left = ReadSide();
    CheckCanMatch(left, "left");
    if (!is_multi_) left[0].var = RootOf(left[0].pattern);
    return left;
  }

  // The arrow and what follows it. Returns also whether the rule holds both ways.
  std::pair<std::vector<Equation<Op>>, bool> ReadRight(const std::vector<Equation<Op>>& left) {
    const absl::string_view arrow = word_;
    const bool is_two_way = !is_multi_ && Accept("<=>");
    if (!is_two_way && !Accept("=>")) Expected(is_multi_ ? "=>" : "=> or <=>");
    is_right_ = true;
    std::vector<Equation<Op>> right = ReadSide();
    if (!is_multi_) right[0].var = left[0].var;
    if (!is_two_way) return {std::move(right), false};
    CheckCanMatch(right, "right");
    const std::vector<std::string> used = right[0].pattern.names();
    for (size_t i = 0; i < names_.size(); ++i) {
      if (i >= used.size() || used[i].empty())
        Fail(arrow, absl::StrCat(Quoted(names_[i]), " is not on the right side"));
    }
    return {std::move(right), true};
  }

  // Code takes the place of the right side.
  void ExpectOnePattern() {
    if (is_multi_ || !word_.empty()) Fail(is_multi_ ? text_ : word_, "a rule with code is one pattern, with no arrow");
  }

  absl::Status Finish() {
    if (!word_.empty()) Expected("the end");
    return status_;
  }

  const std::vector<std::string>& names() const { return names_; }

 private:
  using Part = typename Pattern<Op>::Part;

  std::vector<Equation<Op>> ReadSide() {
    if (!is_multi_) return {{Var(0), ReadPattern()}};
    std::vector<Equation<Op>> equations;
    do {
      if (!IsVariable()) Expected("a variable");
      const absl::string_view head = word_;
      Advance();
      if (!is_right_) IndexOf(head);
      if (!Accept("=")) Expected("=");
      do {
        if (!is_right_ && IsVariable()) Expected("an operator");
        // On the right, a new variable is defined by its pattern, which therefore cannot use it.
        Pattern<Op> pattern = ReadPattern();
        equations.push_back({Var(IndexOf(head)), std::move(pattern)});
      } while (Accept("="));
    } while (Accept(","));
    return equations;
  }

  void CheckCanMatch(const std::vector<Equation<Op>>& equations, absl::string_view side) {
    size_t parts = 0;
    for (const Equation<Op>& equation : equations) parts += equation.pattern.parts().size();
    if (parts > kMostLeftParts)
      Fail(word_, absl::StrCat("the ", side, " side has more than ", kMostLeftParts, " words"));
  }

  int IndexOf(absl::string_view variable) {
    const auto [found, is_new] = indices_.try_emplace(variable, static_cast<int>(names_.size()));
    if (is_new) names_.emplace_back(variable);
    return found->second;
  }

  Part ReadLeaf() {
    if (!IsWord()) Expected("a term");
    const absl::string_view word = word_;
    const bool is_variable = IsVariable();
    Advance();
    if (!is_variable) return WithOperator(word, {});
    if (is_right_ && !indices_.contains(word)) Fail(word, absl::StrCat(Quoted(word), " is not on the left side"));
    return {std::nullopt, IndexOf(word), {}, std::string(word)};
  }

  Part WithOperator(absl::string_view word, Part part) {
    if (!status_.ok()) return part;
    part.op = Op::Parse(word, part.children.size());
    if (!part.op) Fail(word, absl::StrCat("no operator ", Quoted(word), " has arity ", part.children.size()));
    return part;
  }

  absl::string_view WordAfter(absl::string_view word) const {
    const size_t after = word.data() + word.size() - text_.data();
    const size_t begin = std::min(text_.find_first_not_of(" \t\r\n", after), text_.size());
    const size_t end = text_.find_first_of(" \t\r\n(),", begin);
    return text_.substr(begin, std::max<size_t>(end - begin, 1));
  }

  void Advance() { word_ = WordAfter(word_); }
  bool IsWord() const { return !word_.empty() && word_ != "(" && word_ != ")" && word_ != ","; }
  bool IsVariable() const { return !word_.empty() && word_[0] == '?'; }

  bool Accept(absl::string_view word) {
    if (!status_.ok() || word_ != word) return false;
    Advance();
    return true;
  }

  static std::string Quoted(absl::string_view word) { return absl::StrCat("\"", absl::Utf8SafeCEscape(word), "\""); }

  void Expected(absl::string_view what) {
    Fail(word_, absl::StrCat("expected ", what, ", not ", word_.empty() ? "the end" : Quoted(word_)));
  }

  void Fail(absl::string_view word, absl::string_view cause) {
    status_.Update(absl::InvalidArgumentError(absl::StrCat("at byte ", word.data() - text_.data() + 1, ": ", cause)));
  }

  absl::string_view text_;
  absl::string_view word_ = text_.substr(0, 0);
  bool is_multi_ = false;
  bool is_right_ = false;
  std::vector<std::string> names_;
  absl::flat_hash_map<absl::string_view, int> indices_;
  absl::Status status_;
};

}  // namespace untwist::egraph::internal
