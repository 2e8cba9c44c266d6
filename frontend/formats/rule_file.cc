#include "frontend/formats/rule_file.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "frontend/formats/json/attributes.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/storage/input.h"
#include "ir/attributes.h"
#include "ir/names.h"
#include "ir/ops/numeric.h"
#include "ir/ops/schema.h"
#include "ir/ops/support.h"
#include "ir/ops/table.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int64_t kRulesVersion = 1;

// One side of a rule or a definition.
struct Side {
  const char* label;  // For messages.
  std::string text;
};

absl::Status CheckKnown(const Expression& side) {
  for (const Expression::Call* call : side.Calls()) {
    const Node& node = call->node;
    if (!node.IsStandard())
      return Invalid("an operator of another domain may only be the whole of \"to\", or be defined");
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
    if (!value.ok() || value->is_null())
      return Invalid("expected a value, not ", word.empty() ? "nothing" : Quoted(word));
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

// The variables that are marked with ?. Each must be marked everywhere, and follow an operand that is required.
absl::StatusOr<std::set<std::string>> OptionalVariables(const Expression& side) {
  std::map<std::string, bool> marks;
  std::set<std::string> names;
  for (const Expression::Call* call : side.Calls()) {
    for (const Expression& operand : call->operands) {
      const Expression::Variable* variable = operand.variable();
      if (variable == nullptr) continue;
      if (marks.try_emplace(variable->name, variable->is_optional).first->second != variable->is_optional)
        return Invalid(Quoted(variable->name), " must have a ? everywhere or nowhere");
      if (!variable->is_optional) continue;
      if (call->is_infix || &operand == &call->operands.front())
        return Invalid(Quoted(variable->name), " cannot be left out of ", call->node.op);
      names.insert(variable->name);
    }
  }
  return names;
}

absl::Status ReadSides(const Side& from, const Side& to, int64_t opset, const std::vector<OpsetImport>& domains,
                       UserRule& rule) {
  absl::StatusOr<Expression> left = ReadSide(from.text, opset);
  RETURN_IF_ERROR(At(from.label, left.ok() ? CheckKnown(*left) : left.status()));
  const std::vector<std::string> variables = left->Variables();
  if (left->call() == nullptr || variables.empty()) return Invalid(from.label, " needs an operator and a variable");
  absl::StatusOr<Expression> right = ReadSide(to.text, opset);
  RETURN_IF_ERROR(At(to.label, right.status()));
  for (const std::string& name : right->Variables()) {
    if (std::ranges::count(variables, name) == 0) return Invalid(Quoted(name), " is not in ", from.label);
  }
  rule.left = *std::move(left);
  rule.right = *std::move(right);
  const auto rests = [](const Expression& side) {
    return std::ranges::count_if(side.Calls(), &Expression::Call::has_rest);
  };
  if (rests(rule.left) != std::min<int64_t>(rests(rule.right), 1)) {
    return Invalid("... must stand once in ", from.label, " and also in ", to.label, ", or in neither");
  }
  if (AttributeVariables(rule.left) != AttributeVariables(rule.right)) {
    return Invalid("a variable for an attribute must stand in both sides. A string needs quotes");
  }
  RETURN_IF_ERROR(At(to.label, rule.IsOnTrust() ? CheckOnTrust(rule, domains) : CheckKnown(rule.right)));
  ASSIGN_OR_RETURN(const std::set<std::string> of_left, OptionalVariables(rule.left));
  ASSIGN_OR_RETURN(const std::set<std::string> of_right, OptionalVariables(rule.right));
  if (!rule.IsOnTrust() && of_left.size() + of_right.size() > 0)
    return Invalid("no operand may be optional, except those of an operator of another domain");
  return of_left == of_right ? absl::OkStatus() : Invalid("an optional operand needs its ? on both sides");
}

bool LacksAnOperator(const UserRule& rule, int64_t opset) {
  const auto is_missing = [&](const Expression::Call* call) {
    const Op* op = FindOp(call->node, opset);
    return call->node.IsStandard() && (op == nullptr || IsVendors(*op));
  };
  return std::ranges::any_of(rule.left.Calls(), is_missing) || std::ranges::any_of(rule.right.Calls(), is_missing);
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
  Side from = {"\"from\""};
  Side to = {"\"to\""};
  Fields fields(json);
  for (const char* key : {"name", "from", "to"}) fields.Require(key);
  fields.Read("name", rule.name, ReadText);
  fields.Read("from", from.text, ReadText);
  fields.Read("to", to.text, ReadText);
  fields.ReadEach("types", "type", rule.types, ReadNumberType);
  RETURN_IF_ERROR(fields.Finish());
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (rule.name.empty() || !std::ranges::all_of(rule.name, is_plain)) {
    return Invalid("a name is made of letters, digits, - and _");
  }
  RETURN_IF_ERROR(ReadSides(from, to, opset, domains, rule));
  if (LacksAnOperator(rule, opset)) return std::nullopt;
  RETURN_IF_ERROR(TryOnRandomInputs(rule, opset));
  return rule;
}

// The equation alone, or an object that also has types. Nothing if the opset lacks one of its operators.
absl::StatusOr<std::optional<UserRule>> ReadDefinition(const Json& json, int64_t opset,
                                                       const std::vector<OpsetImport>& domains) {
  UserRule rule = {.types = {DataType::kFloat32}};
  std::string text;
  if (json.As<Json::Object>() == nullptr) {
    ASSIGN_OR_RETURN(text, ReadText(json));
  } else {
    Fields fields(json);
    fields.Require("equation");
    fields.Read("equation", text, ReadText);
    fields.ReadEach("types", "type", rule.types, ReadNumberType);
    RETURN_IF_ERROR(fields.Finish());
  }
  const size_t sign = text.find('=', text.find(')'));
  if (sign == std::string::npos) return Invalid("expected an equation, such as \"npu.Square(x) = x * x\"");
  const Side head = {"the left side", text.substr(0, sign)}, body = {"the right side", text.substr(sign + 1)};
  RETURN_IF_ERROR(ReadSides(body, head, opset, domains, rule));
  if (!rule.IsOnTrust()) return Invalid("the left side must be an operator of another domain");
  const Expression::Call& call = *rule.right.call();
  if (call.operands.size() != rule.right.Variables().size())
    return Invalid("the operands of ", call.node.op, " must be distinct variables");
  rule.name = OperatorOf(call.node);
  return LacksAnOperator(rule, opset) ? std::nullopt : std::optional(std::move(rule));
}

absl::Status AddDefinition(UserRule definition, UserOperators& operators) {
  const auto is_alike = [&](const UserRule& other) {
    return other.name == definition.name && SameAttributes(other.right.call()->node, definition.right.call()->node);
  };
  if (std::ranges::any_of(operators.definitions, is_alike))
    return Invalid("two definitions of ", Quoted(definition.name), " must differ in the value of an attribute");
  operators.definitions.push_back(std::move(definition));
  return absl::OkStatus();
}

// "elementwise", or {"along": [-1, "axis"]}.
absl::StatusOr<Conduct> ReadConduct(const Json& json) {
  Conduct conduct;
  if (ReadText(json).value_or("") == "elementwise") return conduct;
  if (json.As<Json::Object>() == nullptr) return Expected("\"elementwise\", or an object with \"along\"", json);
  const auto add_axis = [&](const Json& axis) -> absl::StatusOr<bool> {
    if (const auto* name = axis.As<std::string>()) return conduct.attributes.push_back(*name), true;
    const int64_t number = axis.As<bool>() == nullptr ? ReadInt(axis).value_or(kMaxRank) : kMaxRank;
    if (number < -kMaxRank || number >= kMaxRank) return Expected("an axis, or the name of an attribute", axis);
    return conduct.axes.push_back(number), true;
  };
  Fields fields(json);
  fields.Require("along");
  if (const Json* axes = fields.Use("along")) fields.Fail(At("\"along\"", ReadList(*axes, add_axis).status()));
  return fields.Finish(std::move(conduct));
}

absl::Status AddConducts(const Json& json, UserOperators& operators) {
  ASSIGN_OR_RETURN(const auto pairs, ReadPairs(json));
  for (const auto& [name, value] : pairs) {
    const size_t dot = name.rfind('.');
    if (dot == std::string::npos || IsStandardDomain(name.substr(0, dot)) || dot + 1 == name.size())
      return Invalid(Quoted(name), " must be an operator of another domain, such as \"npu.Swish\"");
    const absl::StatusOr<Conduct> conduct = ReadConduct(*value);
    RETURN_IF_ERROR(At(Quoted(name), conduct.status()));
    operators.conducts[name] = std::make_shared<const Conduct>(*conduct);
  }
  return absl::OkStatus();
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

void AddRules(Fields& fields, int64_t opset, RuleFile& file) {
  std::vector<OpsetImport> domains;
  fields.Read("domains", domains, ReadDomains);
  std::erase_if(file.domains, [&](const OpsetImport& earlier) {
    return std::ranges::count(domains, earlier.domain, &OpsetImport::domain) > 0;
  });
  file.domains.insert(file.domains.end(), domains.begin(), domains.end());

  std::vector<std::optional<UserRule>> rules, definitions;
  fields.ReadEach("rules", "rule", rules, [&](const Json& rule) { return ReadRule(rule, opset, file.domains); });
  // A name may be that of a built-in rule, which is younger than the file.
  for (std::optional<UserRule>& rule : rules) {
    if (rule && std::ranges::count(file.rules, rule->name, &UserRule::name) > 0)
      fields.Fail(Invalid("there is already a rule ", Quoted(rule->name)));
    if (rule) file.rules.push_back(*std::move(rule));
  }

  fields.ReadEach("definitions", "definition", definitions,
                  [&](const Json& definition) { return ReadDefinition(definition, opset, file.domains); });
  for (std::optional<UserRule>& definition : definitions) {
    if (definition) fields.Fail(AddDefinition(*std::move(definition), file.operators));
  }
  if (const Json* json = fields.Use("operators")) fields.Fail(At("\"operators\"", AddConducts(*json, file.operators)));
  for (const UserRule& definition : file.operators.definitions) {
    if (file.operators.conducts.contains(definition.name))
      fields.Fail(Invalid(Quoted(definition.name), " has a definition, so it cannot be in \"operators\" too"));
  }
}

absl::StatusOr<RuleFile> ParseRuleFile(absl::string_view text, int64_t opset, RuleFile earlier) {
  RETURN_IF_ERROR(CheckHasContents(text));
  ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  RETURN_IF_ERROR(CheckVersion(json, kRulesVersion));
  Fields fields(json);
  fields.Require("version");
  if (json.Find("definitions") == nullptr && json.Find("operators") == nullptr) fields.Require("rules");
  fields.Use("version");
  AddRules(fields, opset, earlier);
  return fields.Finish(std::move(earlier));
}

absl::StatusOr<RuleFile> ReadRuleFile(const std::string& path, int64_t opset, const RuleFile& earlier) {
  return ParseFile(path, [&](absl::string_view text) { return ParseRuleFile(text, opset, earlier); });
}

}  // namespace untwist::internal
