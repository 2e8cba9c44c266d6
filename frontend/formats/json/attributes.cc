#include "frontend/formats/json/attributes.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/json/print.h"
#include "frontend/formats/json/tensors.h"
#include "ir/ops/op.h"

namespace untwist::internal {
namespace {

using Kind = AttributeKind;
using AttributeValue = Attribute::Value;

std::optional<Kind> KnownKind(const AttributeRules& rules, absl::string_view name) {
  for (const AttributeSchema& schema : rules.known) {
    if (schema.name == name) return schema.kind;
  }
  return std::nullopt;
}

// The kind that a value looks like, or kUndefined for an object that looks like no value.
Kind ApparentKindOfItem(const Json& json) {
  if (json.Find("type") != nullptr) return Kind::kTensor;
  if (json.Find("outputs") != nullptr) return Kind::kGraph;
  if (json.As<std::string>() != nullptr || json.Find("base64") != nullptr) return Kind::kString;
  if (json.As<Json::Object>() != nullptr) return Kind::kUndefined;
  return json.As<double>() != nullptr ? Kind::kFloat : Kind::kInt;
}

Kind ApparentKind(const Json& json) {
  if (json.As<Json::List>() == nullptr) return ApparentKindOfItem(json);
  const auto has = [list = json.As<Json::List>()](Kind kind) {
    return std::any_of(list->begin(), list->end(), [&](const Json& item) { return ApparentKindOfItem(item) == kind; });
  };
  if (has(Kind::kFloat)) return Kind::kFloats;
  return has(Kind::kString) ? Kind::kStrings : has(Kind::kGraph) ? Kind::kGraphs : Kind::kInts;
}

absl::StatusOr<int> ReadKind(const Json& json) {
  const auto* name = json.As<std::string>();
  if (const auto kind = name != nullptr ? AttributeKindNamed(*name) : std::nullopt) return static_cast<int>(*kind);
  return Expected(R"(a kind of attribute such as "float" or "ints")", json);
}

// A scalar that keeps all the digits of the number `json`.
absl::StatusOr<AttributeValue> ReadScalar(const Json& json) {
  const bool is_integer = json.As<int64_t>() != nullptr || json.As<uint64_t>() != nullptr;
  const DataType type = !is_integer ? DataType::kFloat64 : json.As<int64_t>() ? DataType::kInt64 : DataType::kUint64;
  ASSIGN_OR_RETURN(Tensor tensor, ReadValues(json, type, {}));
  return Constant{"", std::move(tensor)};
}

class AttributeReader {
 public:
  AttributeReader(const AttributeRules& rules, DataFiles* data, GraphReader read_graph)
      : rules_(rules), data_(data), read_graph_(read_graph) {}

  absl::Status Read(const Json& json, Attribute& attribute) const {
    const Kind apparent = ApparentKind(json);
    if (apparent == Kind::kUndefined) return ReadTyped(json, attribute);
    const std::optional<Kind> known = KnownKind(rules_, attribute.name);
    if (!known.has_value() && !rules_.open) return NoSuchAttribute();
    const bool holds_type = attribute.name == "to" || attribute.name == "dtype" || attribute.name == "output_dtype";
    if (known == Kind::kInt && apparent == Kind::kString && holds_type) {
      ASSIGN_OR_RETURN(const DataType type, ReadDataType(json));
      attribute.value = static_cast<int64_t>(type);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(attribute.value, ReadAs(known.value_or(apparent), json));
    return absl::OkStatus();
  }

 private:
  absl::Status NoSuchAttribute() const {
    const auto name = [](std::string* out, const AttributeSchema& schema) { absl::StrAppend(out, schema.name); };
    return Invalid("there is no such attribute; at opset ", rules_.opset, " the operator has ",
                   rules_.known.empty() ? "none" : absl::StrJoin(rules_.known, ", ", name));
  }

  absl::StatusOr<AttributeValue> ReadAs(Kind kind, const Json& json) const {
    switch (kind) {
      case Kind::kUndefined:
        return ReadScalar(json);
      case Kind::kInt:
        return ReadInt(json);
      case Kind::kFloat:
        return ReadFloat(json);
      case Kind::kString:
        return ReadText(json);
      case Kind::kTensor:
        return ReadConstant(json, data_);
      case Kind::kGraph:
        return read_graph_(json);
      case Kind::kInts:
        return ReadInts(json);
      case Kind::kFloats:
        return ReadList(json, ReadFloat);
      case Kind::kStrings:
        return ReadTexts(json);
      case Kind::kGraphs:
        return ReadList(json, read_graph_, "graph");
      default:
        return Invalid("a ", NameOf(kind), R"( can only be given in ONNX's encoding, as {"unknown": ...})");
    }
  }

  absl::Status ReadTyped(const Json& json, Attribute& attribute) const {
    Fields fields(json);
    int values = 0;
    for (const Kind kind : {Kind::kInt, Kind::kFloat, Kind::kString, Kind::kTensor, Kind::kGraph, Kind::kInts,
                            Kind::kFloats, Kind::kStrings, Kind::kGraphs}) {
      fields.Read(NameOf(kind), attribute.value, [&](const Json& value) {
        ++values;
        return ReadAs(kind, value);
      });
    }
    Reference reference;
    bool implied = false;
    fields.Read("ref", reference.name, ReadText);
    fields.Read("kind", reference.kind, ReadKind);
    fields.Read("implied", implied, ReadBool);
    fields.Read("doc", attribute.extras.doc, ReadText);
    fields.Read("unknown", attribute.extras.unknown, ReadBase64);
    RETURN_IF_ERROR(fields.Finish());
    if (implied) attribute.extras.quirks |= Extras::kImpliedValue;
    if (reference.name.empty() == json.Has("kind")) return Invalid(R"("ref" and "kind" go together)");
    if (!reference.name.empty()) attribute.reference = std::move(reference);
    if (values + (attribute.reference.has_value() ? 1 : 0) > 1) return Invalid("it has more than one value");
    return absl::OkStatus();
  }

  const AttributeRules& rules_;
  DataFiles* data_;
  GraphReader read_graph_;
};

std::string PrintValue(const AttributeValue& value, DataFile* data, GraphPrinter print_graph) {
  if (const auto* number = std::get_if<int64_t>(&value)) return PrintInt(*number);
  if (const auto* number = std::get_if<float>(&value)) return PrintFloat(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return PrintText(*text);
  if (const auto* tensor = std::get_if<Constant>(&value)) return PrintConstant(*tensor, data);
  if (const auto* graph = std::get_if<GraphPtr>(&value)) return print_graph(*graph);
  if (const auto* list = std::get_if<Ints>(&value)) return PrintList(*list, PrintInt);
  if (const auto* list = std::get_if<std::vector<float>>(&value)) return PrintList(*list, PrintFloat);
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) return PrintList(*list, PrintText);
  return PrintList(std::get<std::vector<GraphPtr>>(value), print_graph);
}

// Whether ApparentKind gives the kind of `value`, once printed.
bool ShowsItsKind(const AttributeValue& value) {
  const auto is_finite = [](float number) { return std::isfinite(number); };
  if (const auto* number = std::get_if<float>(&value)) return is_finite(*number);
  if (const auto* list = std::get_if<std::vector<float>>(&value)) {
    return std::any_of(list->begin(), list->end(), is_finite);
  }
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) return !list->empty();
  if (const auto* list = std::get_if<std::vector<GraphPtr>>(&value)) return !list->empty();
  return value.index() != 0;
}

std::string PrintAttribute(const Attribute& attribute, const AttributeRules& rules, DataFile* data,
                           GraphPrinter print_graph) {
  const Extras& extras = attribute.extras;
  const Kind kind = KindOf(attribute.value);
  const std::optional<Kind> known = KnownKind(rules, attribute.name);
  const bool implied = (extras.quirks & Extras::kImpliedValue) != 0;
  const bool plain = known.has_value() ? known == kind : rules.open && ShowsItsKind(attribute.value);
  if (plain && !implied && !extras.doc.has_value() && extras.unknown.empty()) {
    return PrintValue(attribute.value, data, print_graph);
  }
  ObjectText object;
  if (kind != Kind::kUndefined) object.Add(NameOf(kind), PrintValue(attribute.value, data, print_graph));
  if (attribute.reference.has_value()) {
    object.Add("ref", PrintText(attribute.reference->name));
    object.Add("kind", PrintText(NameOf(static_cast<Kind>(attribute.reference->kind))));
  }
  if (implied) object.Add("implied", "true");
  object.AddExtras(extras);
  return std::move(object).Finish();
}

}  // namespace

AttributeRules AttributeRules::For(const Node& node, int64_t opset) {
  const Schema* schema = node.IsStandard() && node.overload.empty() ? StandardSchema(node.op) : nullptr;
  if (schema == nullptr) return {};
  // Later opsets may add attributes that we do not know.
  AttributeRules rules{{}, opset > kNewestOpset, opset};
  for (const AttributeSchema& attribute : schema->attributes) {
    if (attribute.first <= opset && opset <= attribute.last) rules.known.push_back({attribute.name, attribute.kind});
  }
  return rules;
}

absl::StatusOr<std::vector<Attribute>> ReadAttributes(const Json& json, const AttributeRules& rules, DataFiles* data,
                                                      GraphReader read_graph) {
  const auto pairs = ReadPairs(json);
  if (!pairs.ok()) return At("attributes", pairs.status());
  const AttributeReader reader(rules, data, read_graph);
  absl::flat_hash_set<absl::string_view> names;
  std::vector<Attribute> attributes;
  for (const auto& [name, value] : *pairs) {
    if (value->is_null()) continue;
    attributes.push_back({name});
    const absl::Status status = name.empty()                 ? Invalid("it has no name")
                                : !names.insert(name).second ? Invalid("it is given twice")
                                                             : reader.Read(*value, attributes.back());
    if (!status.ok()) return At("attribute " + Quoted(name), status);
  }
  return attributes;
}

std::string PrintAttributes(const std::vector<Attribute>& attributes, const AttributeRules& rules, DataFile* data,
                            GraphPrinter print_graph) {
  std::vector<std::pair<std::string, std::string>> pairs;
  pairs.reserve(attributes.size());
  for (const Attribute& attribute : attributes) {
    pairs.emplace_back(attribute.name, PrintAttribute(attribute, rules, data, print_graph));
  }
  return PrintPairs(pairs);
}

}  // namespace untwist::internal
