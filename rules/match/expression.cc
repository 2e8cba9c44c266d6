#include "rules/match/expression.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Code recurses into expressions, and matching does so once for each part.
constexpr int kMostParts = 200;

absl::string_view Inside(absl::string_view word) { return word.substr(1, word.size() - 2); }

absl::StatusOr<Ints> ReadList(absl::string_view word) {
  Ints list;
  for (const absl::string_view part : absl::StrSplit(Inside(word), ',', absl::SkipWhitespace())) {
    double real = 0;
    if (absl::SimpleAtoi(part, &list.emplace_back())) continue;
    if (!absl::SimpleAtod(part, &real) || real != std::trunc(real) || std::abs(real) > 0x1p53) {
      return Invalid("expected integers, not ", Quoted(word));
    }
    list.back() = static_cast<int64_t>(real);
  }
  return list;
}

class ExpressionParser {
 public:
  ExpressionParser(absl::string_view text, AttributeReader read_attribute)
      : text_(text), rest_(text), read_attribute_(read_attribute) {}

  absl::StatusOr<Expression> Parse() && {
    absl::StatusOr<Expression> expression = ReadInfix();
    if (expression.ok() && !Skip().empty()) expression = Invalid("expected the end");
    RETURN_IF_ERROR(At(absl::StrCat("at character ", text_.size() - rest_.size() + 1), expression.status()));
    CountResults(*expression);
    return expression;
  }

 private:
  absl::string_view Skip() { return rest_ = absl::StripLeadingAsciiWhitespace(rest_); }
  bool Accept(absl::string_view token) { return Skip(), absl::ConsumePrefix(&rest_, token); }
  absl::string_view Take(size_t length) { return std::exchange(rest_, rest_.substr(length)).substr(0, length); }
  std::string Since(absl::string_view start) const { return {start.data(), rest_.data()}; }

  // Empty if there is none.
  absl::string_view ReadName() {
    if (Skip().empty() || !(absl::ascii_isalpha(rest_[0]) || rest_[0] == '_')) return "";
    const auto ends = [](char c) { return !absl::ascii_isalnum(c) && !absl::StrContains("_.|", c); };
    return Take(std::find_if(rest_.begin(), rest_.end(), ends) - rest_.begin());
  }

  // A list, a string, or what comes before the next separator.
  absl::string_view ReadWord() {
    const char first = Skip().empty() ? ' ' : rest_[0];
    const size_t close = rest_.find(first == '[' ? ']' : first, 1);
    const bool is_closed = absl::StrContains("['\"", first) && close != absl::string_view::npos;
    return Take(is_closed ? close + 1 : std::min(rest_.find_first_of(",) \t\r\n"), rest_.size()));
  }

  // A sum, or at level 1 a product.
  absl::StatusOr<Expression> ReadInfix(int level = 0) {
    constexpr std::pair<const char*, const char*> kSigns[2][2] = {{{"+", "Add"}, {"-", "Sub"}},
                                                                  {{"*", "Mul"}, {"/", "Div"}}};
    const auto read_operand = [&] { return level == 0 ? ReadInfix(1) : ReadTerm(); };
    const absl::string_view start = Skip();
    ASSIGN_OR_RETURN(Expression whole, read_operand());
    while (true) {
      const auto* sign = std::ranges::find_if(kSigns[level], [&](const auto& entry) { return Accept(entry.first); });
      if (sign == std::end(kSigns[level])) return whole;
      ASSIGN_OR_RETURN(Expression right, read_operand());
      whole = {
          Expression::Call{.node = {sign->second}, .operands = {whole, right}, .is_infix = true, .text = Since(start)}};
    }
  }

  absl::StatusOr<Expression> ReadTerm() {
    if (++parts_ > kMostParts) return Unsupported("an expression may have ", kMostParts, " parts at most");
    if (Accept("(")) {
      absl::StatusOr<Expression> inner = ReadInfix();
      return !inner.ok() || Accept(")") ? inner : Invalid("expected )");
    }
    const absl::string_view start = rest_;
    if (const absl::string_view name = ReadName(); !name.empty()) {
      return Accept("(") ? ReadCall(name, start) : Expression{Expression::Variable{std::string(name), Accept("?")}};
    }
    double number = 0;
    if (const absl::from_chars_result read = absl::from_chars(rest_.begin(), rest_.end(), number);
        read.ec == std::errc()) {
      return Take(read.ptr - rest_.begin()), Expression{number};
    }
    const absl::string_view word = ReadWord();
    if (word.size() > 1 && word.front() == '[' && word.back() == ']') {
      ASSIGN_OR_RETURN(const Ints list, ReadList(word));
      return Expression{Tensor::FromInts(list)};
    }
    const bool is_quoted = word.size() > 1 && absl::StrContains("'\"", word[0]);  // As 'inf' and 'nan' are.
    if (is_quoted && absl::SimpleAtod(Inside(word), &number)) return Expression{number};
    rest_ = start;
    return Invalid("expected a value, not ", word.empty() ? "nothing" : Quoted(word));
  }

  absl::Status ReadArgument(Expression::Call& call) {
    if (Accept("...")) return call.has_rest = true, absl::OkStatus();
    const absl::string_view start = rest_;
    const std::string name(ReadName());
    if (name.empty() || !Accept("=")) {
      rest_ = start;
      ASSIGN_OR_RETURN(call.operands.emplace_back(), ReadInfix());
      return absl::OkStatus();
    }
    if (call.node.Find(name) != nullptr || call.variables.contains(name))
      return Invalid(Quoted(name), " is given twice");
    const absl::string_view word = ReadWord();
    if (!word.empty() && absl::ascii_isalpha(word[0]) && word != "true" && word != "false") {
      return call.variables[name] = std::string(word), absl::OkStatus();
    }
    ASSIGN_OR_RETURN(Attribute::Value value, read_attribute_(call.node, name, word));
    call.node.Set(name, std::move(value));
    return absl::OkStatus();
  }

  absl::StatusOr<Expression> ReadCall(absl::string_view name, absl::string_view start) {
    const size_t dot = name.rfind('.');
    Expression::Call call = {{std::string(name.substr(dot + 1))}};
    if (dot != absl::string_view::npos) call.node.domain = std::string(name.substr(0, dot));
    do {
      RETURN_IF_ERROR(ReadArgument(call));
    } while (Accept(","));
    if (!Accept(")")) return Invalid("expected , or )");
    if (call.node.op.empty() || call.operands.empty()) return Invalid("a call needs an operator and an operand");
    if (absl::StartsWith(Skip(), "[")) {
      const absl::string_view word = ReadWord();
      if (word.back() != ']' || !absl::SimpleAtoi(Inside(word), &call.result) || call.result < 0 ||
          call.result >= kMostParts) {
        return Invalid("expected the number of a result, not ", Quoted(word));
      }
      call.results = results_[call.node.op] = std::max({results_[call.node.op], call.result + 1, 2});
    }
    call.text = Since(start);
    return Expression{std::move(call)};
  }

  // An operator has as many results as the side takes from it anywhere.
  void CountResults(Expression& expression) {
    auto* call = std::get_if<Expression::Call>(&expression.value);
    if (call == nullptr) return;
    if (call->results > 1) call->results = results_[call->node.op];
    for (Expression& operand : call->operands) CountResults(operand);
  }

  absl::string_view text_;
  absl::string_view rest_;
  AttributeReader read_attribute_;
  int parts_ = 0;
  std::map<std::string, int> results_;
};

}  // namespace

std::vector<const Expression::Call*> Expression::Calls() const {
  if (call() == nullptr) return {};
  std::vector<const Call*> calls = {call()};
  for (const Expression& operand : call()->operands) std::ranges::copy(operand.Calls(), std::back_inserter(calls));
  return calls;
}

std::vector<std::string> Expression::Variables() const {
  if (call() == nullptr) return variable() != nullptr ? std::vector{variable()->name} : std::vector<std::string>();
  std::vector<std::string> names;
  const auto is_new = [&](const std::string& name) { return std::ranges::count(names, name) == 0; };
  for (const Expression& operand : call()->operands) {
    std::ranges::copy_if(operand.Variables(), std::back_inserter(names), is_new);
  }
  return names;
}

absl::StatusOr<Expression> ParseExpression(absl::string_view text, AttributeReader read_attribute) {
  return ExpressionParser(text, read_attribute).Parse();
}

Expression ParseExpression(absl::string_view text) {
  const auto read = [](const Node&, absl::string_view, absl::string_view word) -> Attribute::Value {
    if (word[0] == '[') return ReadList(word).value();
    if (word[0] == '\'') return std::string(Inside(word));
    if (int64_t whole = 0; absl::SimpleAtoi(word, &whole)) return whole;
    float real = 0;
    UNTWIST_CHECK(absl::SimpleAtof(word, &real));
    return real;
  };
  return ParseExpression(text, read).value();
}

}  // namespace untwist::internal
