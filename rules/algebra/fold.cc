// Constant folding. The analysis knows which classes have a value; this rule offers that value to the extractor, which
// weighs storing it against computing it.
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {

Rule FoldConstants() {
  return OnClasses("fold-constants", 0, [](const TensorEGraph& egraph, Id id, Offers& /*offers*/, Actions& actions) {
    if (!egraph.data(id).constant || egraph.data(id).tuple != nullptr) return;
    for (const ENode node : egraph.Nodes(id)) {
      if (node.op.kind == Term::Kind::kConstant) return;
    }
    actions.push_back([id](TensorEGraph& g) {
      if (!g.IsSmallConstant(id)) {
        g.Union(id, g.AddLazyConstant(id));
      } else if (const std::optional<Tensor> value = g.ValueOf(id)) {
        g.Union(id, g.AddConstant(*value));
      }
    });
  });
}

}  // namespace untwist::internal
