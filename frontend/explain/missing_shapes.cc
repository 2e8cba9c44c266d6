#include "frontend/explain/missing_shapes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "frontend/api/wording.h"

namespace untwist::internal {
namespace {

// Null if it has none.
const std::string* ShapelessOperandOf(const Node& node, const Inference& inference) {
  const auto found = std::ranges::find_if(node.inputs, [&](const std::string& name) {
    if (name.empty()) return false;
    const Value& value = inference.values.at(name);
    return !value.elements && (!value.shape || value.type == DataType::kUndefined);
  });
  return found == node.inputs.end() ? nullptr : &*found;
}

}  // namespace

std::optional<Holder> MissingShapeAt(const Node& node, const Search& search, const Wiring& wiring) {
  const Inference& inference = search.priced.inference();
  const std::string* value = ShapelessOperandOf(node, inference);
  if (value == nullptr) return std::nullopt;
  for (int index = wiring.WriterOf(*value); index != kNoNode; index = wiring.WriterOf(*value)) {
    const Node& writer = search.model.graph.nodes[index];
    const std::string* operand = ShapelessOperandOf(writer, inference);
    if (operand == nullptr || FindOp(writer, search.model.opset()) == nullptr) {
      return Holder{.kind = Holder::Kind::kMissingShape,
                    .subject = MentionOf(writer),
                    .why = "gives a result whose shape untwist cannot derive",
                    .cure = absl::StrCat("Declare the type and shape of ", Printable(Quoted(*value)),
                                         " in the model's value_info. The sizes may be names.")};
    }
    value = operand;
  }
  return Holder{.kind = Holder::Kind::kMissingShape,
                .subject = {Printable(absl::StrCat("input ", Quoted(*value))), *value},
                .why = "has no shape",
                .cure = search.is_body ? "It takes that from the graph around this body, so declare it there."
                                       : absl::StrCat("Declare it in the model, or give its sizes with --input-shape ",
                                                      ShellWord(*value + ":"), "N,N,...")};
}

}  // namespace untwist::internal
