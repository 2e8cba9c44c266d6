#include <algorithm>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/json/warnings/warnings.h"

namespace untwist::internal {
namespace {

// The keys and attributes that hold integers and are no flags.
constexpr absl::string_view kNumeric =
    "version opset ir_version model_version shape offset length axis axes perm group pads strides dilations "
    "kernel_shape starts ends steps repeats split sizes blocksize num_outputs to k";

bool HasBoolean(const Json& json) {
  const auto* list = json.As<Json::List>();
  return list != nullptr ? std::ranges::any_of(*list, HasBoolean) : json.As<bool>() != nullptr;
}

// Few places are ever named, so each is only a way to name it.
void FindBooleans(const Json& json, const std::function<std::string()>& place, Warnings& warnings) {
  static const auto& numeric = *new absl::flat_hash_set<absl::string_view>(absl::StrSplit(kNumeric, ' '));
  if (json.As<Json::Object>() == nullptr) return;
  for (const Json::Member& member : *json.As<Json::Object>()) {
    const std::string& key = member.key;
    if (key == "values") continue;
    if (numeric.contains(key) && HasBoolean(member.value))
      warnings.Add(place() + Quoted(key), "expected a number; true is read as 1, and false as 0");
    FindBooleans(
        member.value, [&] { return key == "attrs" ? place() : place() + Quoted(key) + ": "; }, warnings);
    const auto* list = member.value.As<Json::List>();
    for (size_t i = 0; list != nullptr && i < list->size(); ++i) {
      const auto item = [&] { return place() + DescribeItem(absl::StripSuffix(key, "s"), i, (*list)[i]) + ": "; };
      FindBooleans((*list)[i], item, warnings);
    }
  }
}

}  // namespace

void WarnOfBooleans(const Json& json, Warnings& warnings) {
  FindBooleans(
      json, [] { return std::string(); }, warnings);
}

}  // namespace untwist::internal
