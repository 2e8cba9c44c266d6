// Transpose composition. A View composes with its operand as it is built; this rule does the same for those whose
// operand has since merged with another class.
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// Equates `id` with `source` in `layout`, if that is a View of the root of `source`.
void EquateWithView(const TensorEGraph& egraph, Id id, Id source, LayoutId layout, Actions& actions) {
  if (!egraph.analysis().Compose(egraph.data(source).layout, layout)) return;
  if (egraph.FindView(source, layout) == egraph.Find(id)) return;
  actions.push_back([=](TensorEGraph& g) { g.Union(id, g.AddView(source, layout)); });
}

void ComposeView(const TensorEGraph& egraph, const ENode& view, Actions& actions) {
  const LayoutTable& layouts = egraph.tables().layouts;
  const LayoutId layout = view.op.index;
  const Id child = view.children[0];
  if (egraph.data(child).root > egraph.data(view.eclass).root) {
    // A union has joined two families. The younger one takes the root of the older.
    EquateWithView(egraph, child, view.eclass, layouts.Inverse(layout), actions);
    return;
  }
  EquateWithView(egraph, view.eclass, child, layout, actions);

  // The child may start a family because its own View did not compose, where the two together do.
  for (const ENode inner : egraph.Nodes(child)) {
    if (inner.op.kind != Term::Kind::kView || egraph.data(inner.children[0]).root >= egraph.data(child).root) continue;
    if (const std::optional<LayoutId> both = layouts.Then(inner.op.index, layout)) {
      EquateWithView(egraph, view.eclass, inner.children[0], *both, actions);
    }
  }
}

}  // namespace

Rule ComposeViews() {
  return OnClasses("compose-views", 1, [](const TensorEGraph& egraph, Id id, Offers& /*offers*/, Actions& actions) {
    // Small constants merge by value, and need no family to find each other.
    if (egraph.IsSmallConstant(id)) return;
    for (const ENode node : egraph.Nodes(id)) {
      if (node.op.kind == Term::Kind::kView) ComposeView(egraph, node, actions);
    }
  });
}

}  // namespace untwist::internal
