#include "ir/ops/schema.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/attributes.h"
#include "ir/names.h"
#include "ir/ops/schema_rows.h"
#include "ir/ops/table.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr absl::string_view kKindNames[] = {"undefined",      "float", "int",     "string",  "tensor", "graph",
                                            "floats",         "ints",  "strings", "tensors", "graphs", "sparse_tensor",
                                            "sparse_tensors", "type",  "types"};
constexpr absl::string_view kFormNames[] = {"ints", "floats", "scalar", "singleton", "float", "element"};

int64_t ParseInteger(absl::string_view text) {
  int64_t value = 0;
  UNTWIST_CHECK(absl::SimpleAtoi(text, &value));
  return value;
}

Attribute::Value ParseDefault(absl::string_view text, AttributeKind kind) {
  if (kind == AttributeKind::kInt) return ParseInteger(text);
  if (kind == AttributeKind::kString) return std::string(text);
  if (kind == AttributeKind::kStrings) return std::vector<std::string>(absl::StrSplit(text, ','));
  if (kind == AttributeKind::kInts) {
    Ints values;
    for (const absl::string_view item : absl::StrSplit(text, ',')) values.push_back(ParseInteger(item));
    return values;
  }
  float value = 0;
  UNTWIST_CHECK(kind == AttributeKind::kFloat && absl::SimpleAtof(text, &value));
  return value;
}

AttributeSchema ParseAttributeSchema(absl::string_view text) {
  std::pair<absl::string_view, absl::string_view> sides = absl::StrSplit(text, '=');
  std::vector<absl::string_view> parts = absl::StrSplit(sides.first, ':');
  parts.resize(4);
  AttributeSchema schema{parts[0], AttributeKindNamed(parts[1]).value()};
  if (!parts[2].empty()) schema.first = ParseInteger(parts[2]);
  if (!parts[3].empty()) schema.last = ParseInteger(parts[3]);
  if (absl::ConsumeSuffix(&sides.second, "...")) {
    schema.per_axis = ParseInteger(sides.second);
  } else if (!sides.second.empty()) {
    schema.fallback = ParseDefault(sides.second, schema.kind);
  }
  return schema;
}

Schema ParseSchema(const SchemaRow& row) {
  Schema schema;
  for (const absl::string_view text : absl::StrSplit(row.arities, ' ')) {
    std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
    parts.resize(3);
    schema.arities.push_back({ParseInteger(parts[0]), parts[1], parts[2]});
  }
  for (const absl::string_view text : absl::StrSplit(row.attributes, ' ', absl::SkipEmpty())) {
    schema.attributes.push_back(ParseAttributeSchema(text));
  }
  for (const absl::string_view text : absl::StrSplit(row.operands, ' ', absl::SkipEmpty())) {
    const std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
    const auto* const form = std::ranges::find(kFormNames, parts.at(1));
    UNTWIST_CHECK(form != std::end(kFormNames));
    schema.operands.push_back({parts[0], static_cast<OperandSchema::Form>(form - kFormNames),
                               static_cast<int>(ParseInteger(parts.at(2))), ParseInteger(parts.at(3))});
  }
  return schema;
}

using Schemas = absl::flat_hash_map<absl::string_view, Schema>;

Schemas ParseSchemas(absl::Span<const SchemaRow> rows) {
  Schemas schemas;
  for (const SchemaRow& row : rows) {
    const Schema schema = ParseSchema(row);
    for (const absl::string_view op : absl::StrSplit(row.ops, ' ')) UNTWIST_CHECK(schemas.emplace(op, schema).second);
  }
  return schemas;
}

const Schemas& StandardSchemas() {
  static const Schemas& schemas = *new Schemas(ParseSchemas(StandardSchemaRows()));
  return schemas;
}

const AttributeSchema* AttributeSchemaOf(const Node& node, absl::string_view attribute, int64_t opset) {
  const Schema* schema = SchemaOf(node);
  return schema != nullptr ? schema->FindAttribute(attribute, opset) : nullptr;
}

}  // namespace

absl::string_view NameOf(AttributeKind kind) { return kKindNames[static_cast<int>(kind)]; }

std::optional<AttributeKind> AttributeKindNamed(absl::string_view name) {
  const auto* const found = std::ranges::find(kKindNames, name);
  return found != std::end(kKindNames) ? std::optional(static_cast<AttributeKind>(found - kKindNames)) : std::nullopt;
}

AttributeKind KindOf(const Attribute::Value& value) {
  using enum AttributeKind;
  // In the order of the alternatives of Attribute::Value.
  constexpr AttributeKind kByIndex[] = {kUndefined, kInt,  kFloat,  kString,  kTensor,
                                        kGraph,     kInts, kFloats, kStrings, kGraphs};
  static_assert(std::size(kByIndex) == std::variant_size_v<Attribute::Value>);
  return kByIndex[value.index()];
}

const Arity* Schema::ArityIn(int64_t opset) const {
  const Arity* found = nullptr;
  for (const Arity& arity : arities) {
    if (arity.first <= opset) found = arity.outputs.empty() ? nullptr : &arity;
  }
  return found;
}

const AttributeSchema* Schema::FindAttribute(absl::string_view name, int64_t opset) const {
  for (const AttributeSchema& attribute : attributes) {
    if (attribute.name == name && attribute.first <= opset && opset <= attribute.last) return &attribute;
  }
  return nullptr;
}

const OperandSchema* Schema::FindOperand(absl::string_view name) const {
  const auto found = std::ranges::find(operands, name, &OperandSchema::name);
  return found != operands.end() ? &*found : nullptr;
}

const Schema* SchemaOf(const Node& node) {
  if (!node.overload.empty() || node.is_redefined) return nullptr;
  if (node.IsStandard()) return StandardSchema(node.op);
  return node.domain == kMicrosoftDomain ? SchemaOfRow(OperatorOf(node)) : nullptr;
}

const Schema* SchemaOfRow(absl::string_view name) {
  static const Schemas& microsoft = *new Schemas(ParseSchemas(MicrosoftSchemaRows()));
  static const Schemas& unofficial = *new Schemas(ParseSchemas(UnofficialSchemaRows()));
  const Schemas& schemas = absl::ConsumePrefix(&name, "com.microsoft.") ? microsoft
                           : absl::ConsumePrefix(&name, "onnxruntime.") ? unofficial
                                                                        : StandardSchemas();
  const auto found = schemas.find(name);
  return found != schemas.end() ? &found->second : nullptr;
}

const Schema* StandardSchema(absl::string_view op) {
  const auto found = StandardSchemas().find(op);
  return found != StandardSchemas().end() ? &found->second : nullptr;
}

std::optional<absl::string_view> OperatorMisspeltAs(absl::string_view op) {
  if (StandardSchemas().contains(op)) return std::nullopt;
  std::string letters(op);
  std::erase_if(letters, [](char c) { return absl::ascii_isspace(c) || absl::ascii_ispunct(c); });
  // No two operators differ only in case, so the order of the search does not show.
  for (const auto& [name, schema] : StandardSchemas()) {
    if (absl::EqualsIgnoreCase(name, letters)) return name;
  }
  return std::nullopt;
}

const Attribute::Value* DefaultOf(const Node& node, absl::string_view attribute, int64_t opset) {
  const AttributeSchema* schema = AttributeSchemaOf(node, attribute, opset);
  return schema != nullptr && KindOf(schema->fallback) != AttributeKind::kUndefined ? &schema->fallback : nullptr;
}

bool IsDefault(const Node& node, const Attribute& attribute, int64_t opset) {
  const AttributeSchema* schema = AttributeSchemaOf(node, attribute.name, opset);
  if (schema == nullptr || KindOf(attribute.value) != schema->kind) return false;
  if (!schema->per_axis) return SameValue(attribute.value, schema->fallback);
  const Ints& values = std::get<Ints>(attribute.value);
  return std::ranges::count(values, *schema->per_axis) == std::ssize(values);
}

}  // namespace untwist::internal
