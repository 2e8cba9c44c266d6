#include "frontend/formats/onnx/sharding.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"

namespace untwist::internal {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

// NodeProto.device_configurations, and in those NodeDeviceConfigurationProto.sharding_spec.
constexpr int kPathToSpecs[] = {10, 2};
constexpr int kTensorName = 1;

// Protobuf reserves these numbers, so no version of ONNX will use them.
constexpr int kInputPosition = google::protobuf::FieldDescriptor::kFirstReservedNumber;
constexpr int kOutputPosition = kInputPosition + 1;

// Adds what takes the place of `field` to `out` and returns true, or else returns false.
using Replace = absl::FunctionRef<bool(const UnknownField& field, UnknownFieldSet& out)>;

// Replaces fields of the messages at `path` within `message`, and returns whether there was one.
bool ReplaceAt(absl::Span<const int> path, Replace replace, std::string& message) {
  UnknownFieldSet fields;
  if (message.empty() || !fields.ParseFromString(message)) return false;
  UnknownFieldSet out;
  bool has_changed = false;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& field = fields.field(i);
    if (path.empty() && replace(field, out)) {
      has_changed = true;
    } else if (!path.empty() && field.number() == path[0] && field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      std::string inner(field.length_delimited());
      has_changed |= ReplaceAt(path.subspan(1), replace, inner);
      out.AddLengthDelimited(field.number(), inner);
    } else {
      out.AddField(field);
    }
  }
  return has_changed && out.SerializeToString(&message);
}

}  // namespace

void BindShardingSpecs(Node& node) {
  const auto bind = [&](const UnknownField& field, UnknownFieldSet& out) {
    if (field.number() != kTensorName || field.type() != UnknownField::TYPE_LENGTH_DELIMITED) return false;
    for (const int side : {kInputPosition, kOutputPosition}) {
      const std::vector<std::string>& names = side == kInputPosition ? node.inputs : node.outputs;
      const auto found = std::ranges::find(names, field.length_delimited());
      if (found == names.end() || found->empty()) continue;
      out.AddVarint(side, found - names.begin());
      return true;
    }
    return false;
  };
  ReplaceAt(kPathToSpecs, bind, node.extras.unknown);
}

Extras ExtrasToWrite(const Node& node) {
  const auto name = [&](const UnknownField& field, UnknownFieldSet& out) {
    const bool is_position = field.number() == kInputPosition || field.number() == kOutputPosition;
    const std::vector<std::string>& names = field.number() == kInputPosition ? node.inputs : node.outputs;
    if (!is_position || field.type() != UnknownField::TYPE_VARINT || field.varint() >= names.size()) return false;
    out.AddLengthDelimited(kTensorName, names[field.varint()]);
    return true;
  };
  Extras extras = node.extras;
  ReplaceAt(kPathToSpecs, name, extras.unknown);
  return extras;
}

}  // namespace untwist::internal
