#include "frontend/driver/untouchable.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/declared.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// Runtimes and checkers accept a false declaration for as long as control flow hides the truth from them. We may not
// correct it, since it is part of the interface.
std::optional<std::string> WhyNotInlined(const Model& model, const Flattened& flat) {
  const auto has_body = [](const Node& node) { return node.Is("If") || node.Is("Loop"); };
  if (flat.only_calls || std::ranges::none_of(model.graph.nodes, has_body)) return std::nullopt;
  for (const Declaration& output : model.graph.outputs) {
    const Value& value = flat.inference.values.at(output.name);
    if (!Contradicts(output, value)) continue;
    return absl::StrCat("output ", Quoted(output.name), " is ", NameOf(value.type),
                        value.shape ? ToString(*value.shape) : "",
                        ", not what it is declared to be, which inlining an If or a Loop would expose");
  }
  return std::nullopt;
}

std::optional<std::string> WhyUntouchable(const Model& model) {
  constexpr absl::string_view kTwice = " imports the standard operators twice, at different versions";
  if (model.has_training) return "it has training steps, which update its constants";
  if (HasTwoStandardVersions(model.opsets)) return absl::StrCat("it", kTwice);
  for (const Function& function : model.functions) {
    if (HasTwoStandardVersions(function.opsets)) return absl::StrCat("its function ", Quoted(function.name), kTwice);
  }
  const int64_t opset = model.opset();
  if (opset > kNewestOpset) {
    return absl::StrCat("its opset is ", opset, ", and the newest that untwist knows is ", kNewestOpset);
  }
  if (opset != 0 && opset < kOldestOpset) {
    return absl::StrCat("its opset is ", opset, ", and the oldest that untwist knows is ", kOldestOpset);
  }
  return std::nullopt;
}

}  // namespace untwist::internal
