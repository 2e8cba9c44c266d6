// Constant folding. The analysis knows which classes have a value; this rule offers that value to the extractor, which
// weighs storing it against computing it.
#include "rules/rules.h"

namespace untwist::internal {
namespace {

bool HasConstantNode(const TensorEGraph& egraph, Id id) {
  for (const ENode node : egraph.Nodes(id)) {
    if (node.op.kind == Term::Kind::kConstant) return true;
  }
  return false;
}

void Fold(TensorEGraph& egraph, Id id) {
  if (!egraph.IsSmallConstant(id)) {
    egraph.Union(id, egraph.AddLazyConstant(id));
  } else if (const std::optional<Tensor> value = egraph.ValueOf(id)) {
    egraph.Union(id, egraph.AddConstant(*value));
  }
}

}  // namespace

Rule FoldConstants() {
  return {"fold-constants", 0, [](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const Id id : classes) {
              if (!egraph.data(id).constant || egraph.data(id).tuple != nullptr || HasConstantNode(egraph, id))
                continue;
              actions.push_back([id](TensorEGraph& g) { Fold(g, id); });
            }
          }};
}

}  // namespace untwist::internal
