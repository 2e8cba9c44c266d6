// A scalar passes through a product of two values that are not constant.
#include <algorithm>

#include "rules/algebra/affine.h"
#include "rules/algebra/quantized.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// x * factor
struct Scaled {
  Id x;
  double factor = 1;
};

std::optional<Scaled> ScaledOf(const TensorEGraph& egraph, const Operation* operation, absl::Span<const Id> operands) {
  const std::optional<int> port = VariablePort(egraph, operation, operands);
  if (!port || egraph.data(operands[1 - *port]).size != 1) return std::nullopt;
  const std::optional<Affine> affine = AffineOf(egraph, operation, operands);
  if (!affine || affine->shift) return std::nullopt;
  return Scaled{affine->x, affine->scale->To<double>()[0]};
}

// The class as a multiple of one that the input had, or else as 1 times itself.
Scaled Unscaled(const TensorEGraph& egraph, Id id) {
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<Scaled> scaled = ScaledOf(egraph, egraph.OperationOf(node), node.children);
    if (scaled && egraph.IsOfInput(scaled->x)) return *scaled;
  }
  return {egraph.Find(id)};
}

// In 16 bits, the place of a scale decides whether the product overflows.
bool TakesScalars(const TensorEGraph& egraph, const Site& site) {
  const DataType type = site.operation->types.back();
  const auto is_loose = [&](Id id) { return !egraph.data(id).is_weight && !egraph.data(id).is_exact; };
  return site.span == 1 && site.operation->name() == "MatMul" && IsFloat(type) && BitsOf(type) >= 32 &&
         std::ranges::all_of(site.ports, is_loose) &&
         !IsQuantized(egraph, *site.operation, absl::MakeSpan(site.ports).first(2));
}

// `id` is `product` times `factor`. Offers all the scalars around the product as one, on each port in turn.
void OfferPlaces(const TensorEGraph& egraph, Id id, const Site& product, double factor, Offers& offers,
                 Actions& actions) {
  const Scaled left = Unscaled(egraph, product.ports[0]);
  const Scaled right = Unscaled(egraph, product.ports[1]);
  factor *= left.factor * right.factor;
  const std::optional<Affine> scale =
      IfTame({id, egraph.data(id).type, {}, Tensor::From<double>(DataType::kFloat64, {1}, {factor})});
  if (factor == 1 || factor == 0 || !scale || !offers.Admit({egraph.Find(id), left.x, right.x})) return;
  actions.push_back([=, operation = product.operation](TensorEGraph& g) {
    const auto times = [&](Id x) { return AddAffine(g, {x, scale->type, {g.data(x).size}, scale->scale}, 1); };
    const auto multiply = [&](Id x, Id y) { return g.AddSite(*operation, {x, y}, 2).results[0]; };
    g.Union(id, multiply(times(left.x), right.x));
    g.Union(id, multiply(left.x, times(right.x)));
    g.Union(id, times(multiply(left.x, right.x)));
  });
}

void MoveAt(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  const Id id = site.ports.back();
  if (!egraph.IsOfInput(id) || egraph.data(id).is_exact) return;
  if (TakesScalars(egraph, site)) OfferPlaces(egraph, id, site, 1, offers, actions);
  const std::optional<int> port = VariablePort(egraph, site.operation, site.ports);
  if (!port || !egraph.Has(site.ports[*port], "MatMul")) return;
  const std::optional<Scaled> after = ScaledOf(egraph, site.operation, site.ports);
  if (!after) return;
  for (const int index : egraph.SitesInto(after->x)) {
    const Site& product = egraph.site(index);
    if (TakesScalars(egraph, product)) {
      OfferPlaces(egraph, id, product, after->factor, offers, actions);
    }
  }
}

}  // namespace

Rule MoveScalars() { return OnSites("move-scalars", 1, 1, MoveAt); }

}  // namespace untwist::internal
