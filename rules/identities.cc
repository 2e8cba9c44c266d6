// Operators that leave their first operand as it is.
#include <algorithm>

#include "rules/rules.h"

namespace untwist::internal {
namespace {

bool IsIdentity(const Operation& operation) {
  if (!operation.signature || operation.results() != 1 || operation.operands == 0) return false;
  // A Cast within a float8 type saturates infinity.
  const DataType type = operation.types.front();
  if (type != operation.types.back() || (IsFloat(type) && BitsOf(type) <= 8)) return false;
  const std::string& name = operation.name();
  if (name == "Concat" || name == "Split") return operation.operands == 1;

  // These copy along every axis that is free and that the operand has. A Dropout has a signature only outside training.
  constexpr absl::string_view kCopies[] = {"Identity", "Cast", "Dropout", "Expand", "Tile", "Slice", "Pad"};
  return std::ranges::find(kCopies, name) != std::end(kCopies) &&
         std::ranges::all_of(operation.signature->axes, [](const Axis& axis) {
           return axis.kind == Axis::Kind::kFree && axis.sizes.front() == axis.sizes.back();
         });
}

}  // namespace

Rule DropIdentities() {
  return {"drop-identities", 0, [](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const Id id : classes) {
              for (const ENode node : egraph.Nodes(id)) {
                const Operation* operation = egraph.OperationOf(node);
                if (operation == nullptr || !IsIdentity(*operation) || node.children[0] == id) continue;
                actions.push_back([id, operand = node.children[0]](TensorEGraph& g) { g.Union(id, operand); });
              }
            }
          }};
}

}  // namespace untwist::internal
