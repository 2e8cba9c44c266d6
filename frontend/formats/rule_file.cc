#include "frontend/formats/rule_file.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "frontend/formats/json/attributes.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/storage/input.h"
#include "ir/ops/numeric.h"
#include "ir/ops/schema.h"
#include "ir/ops/table.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int64_t kRulesVersion = 1;

absl::Status CheckKnown(const Expression& side) {
  for (const Expression::Call* call : side.Calls()) {
    const Node& node = call->node;
    if (!node.IsStandard()) return Invalid("an operator of another domain may only be the whole of \"to\"");
    const Op* op = FindOp(node, kNewestOpset);
    if (op == nullptr) op = FindOp({node.op}, kNewestOpset);
    if (op == nullptr || IsVendors(*op)) return Invalid("untwist does not know the operator ", Quoted(node.op));
    if (op->is_random != nullptr) return Invalid(node.op, " may draw random numbers, so no rule holds of it");
  }
  return absl::OkStatus();
}

// The operator is known only as what the left side computes, which its operands must therefore decide.
absl::Status CheckOnTrust(const UserRule& rule, const std::vector<OpsetImport>& domains) {
  const Expression::Call& call = *rule.right.call();
  if (std::ranges::count(domains, call.node.domain, &OpsetImport::domain) == 0) {
    return Invalid("\"domains\" lacks ", Quoted(call.node.domain));
  }
  if (rule.right.Calls().size() > 1) return Invalid("the operands of ", call.node.op, " must be variables or literals");
  if (call.results > 1) return Invalid(call.node.op, " must have one result");
  const bool takes_all = rule.right.Variables().size() == rule.left.Variables().size();
  return takes_all ? absl::OkStatus() : Invalid(call.node.op, " must take every variable");
}

// The value of an attribute is JSON, in which a string may have single quotes.
absl::StatusOr<Expression> ReadSide(const std::string& text, int64_t opset) {
  const auto read = [&](const Node& node, absl::string_view name,
                        absl::string_view word) -> absl::StatusOr<Attribute::Value> {
    absl::StatusOr<Json> value = ParseJson(absl::StrReplaceAll(word, {{"'", "\""}}));
    if (!value.ok()) return Invalid("expected a value, not ", word.empty() ? "nothing" : Quoted(word));
    Json::Object object;
    object.push_back({std::string(name), *std::move(value)});
    const auto no_graph = [](const Json& /*json*/) -> absl::StatusOr<GraphPtr> { return Invalid("expected no graph"); };
    const absl::StatusOr<std::vector<Attribute>> attributes =
        ReadAttributes({std::move(object)}, AttributeRules::For(node, opset), nullptr, no_graph);
    RETURN_IF_ERROR(At(node.op, attributes.status()));
    return attributes->empty() ? Attribute::Value() : attributes->front().value;
  };
  ASSIGN_OR_RETURN(Expression side, ParseExpression(text, read));
  for (const Expression::Call* call : side.Calls()) {
    for (const Expression& operand : call->operands) {
      if (operand.variable() != nullptr && operand.variable()->is_optional)
        return Invalid("no operand may be optional");
    }
    const Schema* schema = call->node.IsStandard() ? SchemaOf(call->node) : nullptr;
    for (const auto& [name, variable] : call->variables) {
      const bool lacks =
          schema != nullptr && schema->ArityIn(opset) != nullptr && schema->FindAttribute(name, opset) == nullptr;
      if (lacks) return Invalid(call->node.op, " has no attribute ", Quoted(name), " in opset ", opset);
    }
  }
  return side;
}

std::set<std::string> AttributeVariables(const Expression& side) {
  std::set<std::string> names;
  for (const Expression::Call* call : side.Calls()) {
    for (const auto& [attribute, name] : call->variables) names.insert(name);
  }
  return names;
}

absl::Status ReadSides(const std::string& from, const std::string& to, int64_t opset,
                       const std::vector<OpsetImport>& domains, UserRule& rule) {
  absl::StatusOr<Expression> left = ReadSide(from, opset);
  RETURN_IF_ERROR(At("\"from\"", left.ok() ? CheckKnown(*left) : left.status()));
  const std::vector<std::string> variables = left->Variables();
  if (left->call() == nullptr || variables.empty()) return Invalid("\"from\" needs an operator and a variable");
  absl::StatusOr<Expression> right = ReadSide(to, opset);
  RETURN_IF_ERROR(At("\"to\"", right.status()));
  for (const std::string& name : right->Variables()) {
    if (std::ranges::count(variables, name) == 0) return Invalid(Quoted(name), " is not in \"from\"");
  }
  rule.left = *std::move(left);
  rule.right = *std::move(right);
  const auto rests = [](const Expression& side) {
    return std::ranges::count_if(side.Calls(), &Expression::Call::has_rest);
  };
  if (rests(rule.left) != std::min<int64_t>(rests(rule.right), 1)) {
    return Invalid("... must stand once in \"from\" and also in \"to\", or in neither");
  }
  if (AttributeVariables(rule.left) != AttributeVariables(rule.right)) {
    return Invalid("a variable for an attribute must stand in both sides. A string needs quotes");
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
  const auto is_missing = [&](const Expression::Call* call) {
    const Op* op = FindOp(call->node, opset);
    return call->node.IsStandard() && (op == nullptr || IsVendors(*op));
  };
  if (std::ranges::any_of(rule.left.Calls(), is_missing) || std::ranges::any_of(rule.right.Calls(), is_missing))
    return std::nullopt;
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
  std::set<std::string> names;  // One may be that of a built-in rule, which is younger than the file.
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
