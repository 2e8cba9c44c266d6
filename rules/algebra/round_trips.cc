// Operators that undo or repeat the one before.
#include <algorithm>

#include "rules/algebra/quantized.h"
#include "rules/language/build.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// A site, and an operation that gives its first operand.
struct Pair {
  const Site& outer;
  const Operation& inner;
  absl::Span<const Id> inner_operands;
};

Rule PairRule(const char* name, void (*match)(const TensorEGraph&, const Pair&, Actions&)) {
  return {name, 0, [match](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const int index : egraph.SitesAt(classes)) {
              const Site& site = egraph.site(index);
              for (const ENode node : egraph.Nodes(site.ports[0])) {
                const Operation* inner = egraph.OperationOf(node);
                if (inner != nullptr && inner->signature) match(egraph, {site, *inner, node.children}, actions);
              }
            }
          }};
}

void Equate(const TensorEGraph& egraph, Id a, Id b, Actions& actions) {
  if (egraph.Find(a) != egraph.Find(b)) actions.push_back([a, b](TensorEGraph& g) { g.Union(a, b); });
}

void MatchRoundTrip(const TensorEGraph& egraph, const Pair& pair, Actions& actions) {
  const std::string& name = pair.outer.operation->name();
  const bool repeats = name == pair.inner.name();
  if ((repeats && (name == "Not" || name == "Neg")) ||
      Requantizes(egraph, {*pair.outer.operation, pair.outer.ports}, {pair.inner, pair.inner_operands})) {
    Equate(egraph, pair.outer.ports.back(), pair.inner_operands[0], actions);
  } else if (repeats && (name == "Relu" || name == "Abs")) {
    Equate(egraph, pair.outer.ports.back(), pair.outer.ports[0], actions);
  }
}

bool IsPlainNumber(DataType type) {
  return type == DataType::kBool || (IsInteger(type) && BitsOf(type) >= 8) || (IsFloat(type) && BitsOf(type) >= 16);
}

// Whether `wide` holds every value of `narrow`, as the same kind of number.
bool Widens(DataType narrow, DataType wide) {
  if (narrow == DataType::kBool) return true;
  if (BitsOf(wide) <= BitsOf(narrow) || wide == DataType::kBool || IsFloat(narrow) != IsFloat(wide)) return false;
  return CategoryOf(narrow) != Category::kSigned || CategoryOf(wide) == Category::kSigned;
}

void MatchCasts(const TensorEGraph& egraph, const Pair& pair, Actions& actions) {
  const Operation& outer = *pair.outer.operation;
  if (outer.name() != "Cast" || pair.inner.name() != "Cast") return;
  const DataType from = pair.inner.types.front();
  const DataType through = outer.types.front();
  if (!IsPlainNumber(from) || !IsPlainNumber(through) || !IsPlainNumber(outer.types.back()) || !Widens(from, through)) {
    return;
  }
  const Shaped x{pair.inner_operands[0], {egraph.data(pair.inner_operands[0]).size}};
  actions.push_back(
      [&outer, x, id = pair.outer.ports.back()](TensorEGraph& g) { EquateWithNode(g, id, outer.spelling.node, {x}); });
}

}  // namespace

Rule DropRoundTrips() { return PairRule("drop-round-trips", MatchRoundTrip); }

Rule MergeCasts() { return PairRule("merge-casts", MatchCasts); }

}  // namespace untwist::internal
