// Fusion of arithmetic with constants.
#include <algorithm>

#include "rules/algebra/affine.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// A scale crosses this many Relus at most, since each crossing makes new values.
constexpr int kMostCrossings = 4;

// The operand that is not constant, if the site is arithmetic with a constant and may round otherwise.
std::optional<Id> LooseOperand(const TensorEGraph& egraph, const Site& site) {
  const std::optional<int> port = VariablePort(egraph, site.operation, site.ports);
  return port && !egraph.data(site.ports.back()).is_exact ? std::optional(site.ports[*port]) : std::nullopt;
}

// The product in the middle of a fused pair is no start: what it is the product of serves better.
bool AdmitStart(const TensorEGraph& egraph, const Site& site, Id start, Offers& offers) {
  const bool is_head = !IsAffine(egraph, start);
  return (is_head || egraph.IsOfInput(start)) && offers.Admit({site.ports.back(), start}, is_head);
}

void FuseChain(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  const std::optional<Id> operand = LooseOperand(egraph, site);
  const auto outer =
      operand && IsAffine(egraph, *operand) ? AffineOf(egraph, site.operation, site.ports) : std::nullopt;
  for (const Affine& inner : outer ? AffineForms(egraph, outer->x) : std::vector<Affine>()) {
    if (const auto fused = AdmitStart(egraph, site, inner.x, offers) ? Compose(inner, *outer) : std::nullopt) {
      actions.push_back([id = site.ports.back(), fused](TensorEGraph& g) { g.Union(id, AddAffine(g, *fused, 2)); });
    }
  }
}

void CrossRelu(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  const std::optional<Id> operand = LooseOperand(egraph, site);
  if (!operand) return;
  for (const ENode node : egraph.Nodes(*operand)) {
    const Operation* relu = egraph.OperationOf(node, "Relu");
    const auto outer = relu != nullptr && relu->signature ? AffineOf(egraph, site.operation, site.ports) : std::nullopt;
    for (const Affine& inner : outer && outer->scale ? AffineForms(egraph, node.children[0]) : std::vector<Affine>()) {
      const bool hoists = outer->IsPositiveScale();
      const bool sinks = inner.IsPositiveScale();
      auto fused =
          (hoists || sinks) && AdmitStart(egraph, site, inner.x, offers) ? Compose(inner, *outer) : std::nullopt;
      if (!fused) continue;
      actions.push_back([=, id = site.ports.back(), span = site.span + 1](TensorEGraph& g) mutable {
        if (hoists) g.Union(id, g.AddSite(*relu, {AddAffine(g, *fused, span)}, span).results[0]);
        if (!sinks) return;
        fused->x = g.AddSite(*relu, {fused->x}, span).results[0];
        g.Union(id, AddAffine(g, *fused, span));
      });
    }
  }
}

void OfferBatchNorm(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  constexpr double kVariance = 1 - 1e-5;  // The default epsilon makes it 1.
  const Id id = site.ports.back();
  const std::optional<Id> operand = LooseOperand(egraph, site);
  if (!operand || egraph.data(id).type != DataType::kFloat32 || !IsAffine(egraph, *operand)) return;
  for (const Affine& affine : AffineForms(egraph, id)) {
    if (!affine.scale || !affine.shift || IsAffine(egraph, affine.x)) continue;
    const Tensor& wider = affine.scale->size() > affine.shift->size() ? *affine.scale : *affine.shift;
    const size_t axis = std::ranges::max_element(wider.dims()) - wider.dims().begin();
    if (wider.size() == 1) continue;
    const Channels channels = ChannelsAt(affine.extents, axis);
    const std::optional<Affine::ByChannel> by = affine.Over(channels);
    if (!by || !offers.Admit(Offers::OfFamilies(egraph, {id}))) continue;
    Application norm = {{"BatchNormalization"}, {{affine.x, {channels.outer, channels.count, channels.inner}}}};
    for (const auto& values :
         {by->scale, by->shift, std::vector(channels.count, 0.0), std::vector(channels.count, kVariance)}) {
      norm.inputs.push_back(Shaped::Of(Tensor::From(DataType::kFloat32, {channels.count}, values)));
    }
    actions.push_back(Equate(id, std::move(norm)));
  }
}

}  // namespace

Rule FuseArithmetic() { return OnSites("fuse-arithmetic", 1, 1, FuseChain); }
Rule FuseAcrossRelu() { return OnSites("fuse-across-relu", 2, kMostCrossings, CrossRelu); }
Rule FuseBatchNorm() { return OnSites("fuse-batch-norm", 1, 2, OfferBatchNorm); }

}  // namespace untwist::internal
