#include "frontend/formats/expression_text.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "frontend/formats/json/attributes.h"
#include "frontend/formats/json/fields.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Code recurses into expressions, and matching does so once for each part.
constexpr int kMostParts = 200;

class Parser {
 public:
  Parser(absl::string_view text, int64_t opset, std::vector<std::string>& variables)
      : text_(text), rest_(text), opset_(opset), variables_(variables) {}

  absl::StatusOr<Expression> Parse() && {
    absl::StatusOr<Expression> expression = ReadExpression();
    if (expression.ok() && !Skip().empty()) expression = Invalid("expected the end");
    RETURN_IF_ERROR(At(absl::StrCat("at character ", text_.size() - rest_.size() + 1), expression.status()));
    return expression;
  }

 private:
  absl::string_view Skip() { return rest_ = absl::StripLeadingAsciiWhitespace(rest_); }

  bool Accept(absl::string_view token) {
    Skip();
    return absl::ConsumePrefix(&rest_, token);
  }

  absl::string_view Take(size_t length) {
    const absl::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // Empty if there is none.
  absl::string_view ReadName() {
    if (Skip().empty() || !(absl::ascii_isalpha(rest_[0]) || rest_[0] == '_')) return "";
    const auto ends = [](char c) { return !absl::ascii_isalnum(c) && c != '_' && c != '.'; };
    return Take(std::find_if(rest_.begin(), rest_.end(), ends) - rest_.begin());
  }

  // JSON, in which a string may have single quotes.
  absl::StatusOr<Json> ReadValue() {
    const char first = Skip().empty() ? ' ' : rest_[0];
    const size_t close = rest_.find(first == '[' ? ']' : first, 1);
    const bool is_closed = absl::StrContains("['\"", first) && close != absl::string_view::npos;
    const absl::string_view word = rest_.substr(0, is_closed ? close + 1 : rest_.find_first_of(",) \t\r\n"));
    absl::StatusOr<Json> json = ParseJson(absl::StrReplaceAll(word, {{"'", "\""}}));
    if (!json.ok()) return Invalid("expected a value, not ", word.empty() ? "nothing" : Quoted(word));
    Take(word.size());
    return json;
  }

  absl::StatusOr<Expression> ReadExpression() {
    if (++parts_ > kMostParts) return Unsupported("an expression may have ", kMostParts, " parts at most");
    const absl::string_view name = ReadName();
    if (name.empty()) return ReadLiteral();
    if (Accept("(")) return ReadCall(name);
    const auto number = static_cast<int>(std::ranges::find(variables_, name) - variables_.begin());
    if (number == std::ssize(variables_)) variables_.emplace_back(name);
    return Expression{Expression::Variable{number}};
  }

  absl::StatusOr<Expression> ReadLiteral() {
    ASSIGN_OR_RETURN(const Json json, ReadValue());
    Expression literal;
    if (json.As<Json::List>() != nullptr) {
      ASSIGN_OR_RETURN(literal.value, ReadInts(json));
    } else {
      ASSIGN_OR_RETURN(literal.value, ReadDouble(json));
    }
    return literal;
  }

  absl::Status ReadArgument(Expression::Call& call, Json::Object& attributes) {
    if (Accept("...")) {
      call.has_rest = true;
      return absl::OkStatus();
    }
    const absl::string_view start = rest_;
    if (const absl::string_view name = ReadName(); !name.empty() && Accept("=")) {
      ASSIGN_OR_RETURN(Json value, ReadValue());
      attributes.push_back({std::string(name), std::move(value)});
      return absl::OkStatus();
    }
    rest_ = start;
    ASSIGN_OR_RETURN(call.operands.emplace_back(), ReadExpression());
    return absl::OkStatus();
  }

  absl::StatusOr<Expression> ReadCall(absl::string_view name) {
    const size_t dot = name.rfind('.');
    Expression::Call call;
    call.node.op = std::string(name.substr(dot + 1));
    if (dot != absl::string_view::npos) call.node.domain = std::string(name.substr(0, dot));
    Json::Object attributes;
    do {
      RETURN_IF_ERROR(ReadArgument(call, attributes));
    } while (Accept(","));
    if (!Accept(")")) return Invalid("expected , or )");
    if (call.node.op.empty() || call.operands.empty()) return Invalid("a call needs an operator and an operand");
    const auto no_graph = [](const Json& /*json*/) -> absl::StatusOr<GraphPtr> { return Invalid("expected no graph"); };
    absl::StatusOr<std::vector<Attribute>> read =
        ReadAttributes({std::move(attributes)}, AttributeRules::For(call.node, opset_), nullptr, no_graph);
    RETURN_IF_ERROR(At(name, read.status()));
    call.node.attributes = *std::move(read);
    return Expression{std::move(call)};
  }

  absl::string_view text_;
  absl::string_view rest_;
  int64_t opset_;
  std::vector<std::string>& variables_;
  int parts_ = 0;
};

}  // namespace

absl::StatusOr<Expression> ParseExpression(absl::string_view text, int64_t opset, std::vector<std::string>& variables) {
  return Parser(text, opset, variables).Parse();
}

}  // namespace untwist::internal
