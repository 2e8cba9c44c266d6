#include "frontend/formats/rule_file.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "frontend/formats/expression_text.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/storage/input.h"
#include "ir/ops/numeric.h"
#include "ir/ops/table.h"
#include "ir/status.h"
#include "rules/match/trial.h"

namespace untwist::internal {
namespace {

constexpr int64_t kRulesVersion = 1;

template <typename Predicate>
int CountCalls(const Expression& expression, const Predicate& holds) {
  int count = 0;
  expression.ForEach([&](const Expression& part) { count += part.call() != nullptr && holds(*part.call()) ? 1 : 0; });
  return count;
}

absl::Status CheckKnown(const Expression& expression) {
  absl::Status status;
  expression.ForEach([&](const Expression& part) {
    if (part.call() == nullptr) return;
    const Node& node = part.call()->node;
    if (!node.IsStandard()) {
      status.Update(Invalid("an operator of another domain may only be the whole of \"to\""));
    } else if (const Op* op = FindOp(node, kNewestOpset); op == nullptr || IsVendors(*op)) {
      status.Update(Invalid("untwist does not know the operator ", Quoted(node.op)));
    } else if (op->is_random != nullptr) {
      status.Update(Invalid(node.op, " may draw random numbers, so no rule holds of it"));
    }
  });
  return status;
}

// The operator is known only as what the left side computes, which its operands must therefore decide.
absl::Status CheckOnTrust(const UserRule& rule, const std::vector<OpsetImport>& domains) {
  const Expression::Call& call = *rule.right.call();
  if (std::ranges::count(domains, call.node.domain, &OpsetImport::domain) == 0) {
    return Invalid("\"domains\" lacks ", Quoted(call.node.domain));
  }
  std::set<int> given;
  for (const Expression& operand : call.operands) {
    if (operand.call() != nullptr) return Invalid("the operands of ", call.node.op, " must be variables or literals");
    if (const auto* variable = std::get_if<Expression::Variable>(&operand.value)) given.insert(variable->number);
  }
  return given.size() == rule.variables.size() ? absl::OkStatus() : Invalid(call.node.op, " must take every variable");
}

absl::Status ReadSides(const std::string& from, const std::string& to, int64_t opset,
                       const std::vector<OpsetImport>& domains, UserRule& rule) {
  absl::StatusOr<Expression> left = ParseExpression(from, opset, rule.variables);
  RETURN_IF_ERROR(At("\"from\"", left.ok() ? CheckKnown(*left) : left.status()));
  if (left->call() == nullptr || rule.variables.empty()) return Invalid("\"from\" needs an operator and a variable");
  const size_t variables = rule.variables.size();
  absl::StatusOr<Expression> right = ParseExpression(to, opset, rule.variables);
  RETURN_IF_ERROR(At("\"to\"", right.status()));
  if (rule.variables.size() > variables) return Invalid(Quoted(rule.variables[variables]), " is not in \"from\"");
  rule.left = *std::move(left);
  rule.right = *std::move(right);
  const auto has_rest = std::mem_fn(&Expression::Call::has_rest);
  if (CountCalls(rule.left, has_rest) != std::min(CountCalls(rule.right, has_rest), 1)) {
    return Invalid("... must stand once in \"from\" and also in \"to\", or in neither");
  }
  return At("\"to\"", rule.IsOnTrust() ? CheckOnTrust(rule, domains) : CheckKnown(rule.right));
}

absl::StatusOr<DataType> ReadNumberType(const Json& json) {
  ASSIGN_OR_RETURN(const DataType type, ReadDataType(json));
  if (!IsReal(type)) return Expected("a type of numbers", json);
  return type;
}

// Nothing if the opset lacks one of its operators.
absl::StatusOr<std::optional<UserRule>> ReadRule(const Json& json, int64_t opset,
                                                 const std::vector<OpsetImport>& domains) {
  UserRule rule = {.types = {DataType::kFloat32}};
  std::string from;
  std::string to;
  Fields fields(json);
  for (const char* key : {"name", "from", "to"}) fields.Require(key);
  fields.Read("name", rule.name, ReadText);
  fields.Read("from", from, ReadText);
  fields.Read("to", to, ReadText);
  fields.ReadEach("types", "type", rule.types, ReadNumberType);
  RETURN_IF_ERROR(fields.Finish());
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (rule.name.empty() || !std::ranges::all_of(rule.name, is_plain)) {
    return Invalid("a name is made of letters, digits, - and _");
  }
  RETURN_IF_ERROR(ReadSides(from, to, opset, domains, rule));
  const auto is_missing = [&](const Expression::Call& call) {
    const Op* op = FindOp(call.node, opset);
    return call.node.IsStandard() && (op == nullptr || IsVendors(*op));
  };
  if (CountCalls(rule.left, is_missing) + CountCalls(rule.right, is_missing) > 0) return std::nullopt;
  RETURN_IF_ERROR(TryOnRandomInputs(rule, opset));
  return rule;
}

absl::StatusOr<std::vector<OpsetImport>> ReadDomains(const Json& json) {
  ASSIGN_OR_RETURN(const auto pairs, ReadPairs(json));
  std::vector<OpsetImport> domains;
  for (const auto& [domain, value] : pairs) {
    const absl::StatusOr<int64_t> version = ReadInt(*value);
    RETURN_IF_ERROR(At(Quoted(domain), version.status()));
    if (IsStandardDomain(domain)) return Invalid("the model's own opset stays");
    if (*version < 1) return At(Quoted(domain), Expected("a version of 1 or more", *value));
    domains.push_back({domain, *version});
  }
  return domains;
}

}  // namespace

absl::StatusOr<RuleFile> ParseRuleFile(absl::string_view text, int64_t opset) {
  RETURN_IF_ERROR(CheckHasContents(text));
  ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  RETURN_IF_ERROR(CheckVersion(json, kRulesVersion));
  RuleFile file;
  std::vector<std::optional<UserRule>> rules;
  Fields fields(json);
  fields.Require("version");
  fields.Require("rules");
  fields.Use("version");
  fields.Read("domains", file.domains, ReadDomains);
  fields.ReadEach("rules", "rule", rules, [&](const Json& rule) { return ReadRule(rule, opset, file.domains); });
  std::set<std::string> names = RuleNames();
  for (std::optional<UserRule>& rule : rules) {
    if (rule && !names.insert(rule->name).second) return Invalid("there is already a rule ", Quoted(rule->name));
    if (rule) file.rules.push_back(*std::move(rule));
  }
  return fields.Finish(std::move(file));
}

absl::StatusOr<RuleFile> ReadRuleFile(const std::string& path, int64_t opset) {
  return ParseFile(path, [&](absl::string_view text) { return ParseRuleFile(text, opset); });
}

}  // namespace untwist::internal
