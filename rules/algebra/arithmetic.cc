// Fusion of arithmetic with constants.
#include <algorithm>

#include "rules/algebra/affine.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// A scale crosses this many Relus at most, since each crossing makes new values.
constexpr int kMostCrossings = 4;

// A BatchNormalization stores four numbers for each channel. More channels than this are the positions of a mask.
constexpr int64_t kMostNormed = 1 << 13;

// The operand that is not constant, if the site is arithmetic with a constant and may round otherwise.
std::optional<Id> LooseOperand(const TensorEGraph& egraph, const Site& site) {
  const std::optional<int> port = VariablePort(egraph, site.operation, site.ports);
  return port && !egraph.data(site.ports.back()).is_exact ? std::optional(site.ports[*port]) : std::nullopt;
}

// The product in the middle of a fused pair is no start: what it is the product of serves better.
std::vector<Affine> OpenStarts(const TensorEGraph& egraph, const Site& site, Id id, Offers& offers) {
  return AffineForms(egraph, id, [&](Id start) {
    const bool is_head = !IsAffine(egraph, start);
    return (is_head || egraph.IsOfInput(start)) && offers.IsOpen({site.ports.back(), start}, is_head);
  });
}

bool AdmitStart(const TensorEGraph& egraph, const Site& site, Id start, Offers& offers) {
  return offers.Admit({site.ports.back(), start}, !IsAffine(egraph, start));
}

void FuseChain(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  const std::optional<Id> operand = LooseOperand(egraph, site);
  const std::vector<Affine> inners = operand ? OpenStarts(egraph, site, *operand, offers) : std::vector<Affine>();
  const std::optional<Affine> outer = inners.empty() ? std::nullopt : AffineOf(egraph, site.operation, site.ports);
  if (!outer) return;
  for (const Affine& inner : inners) {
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
    if (!outer || !outer->scale) continue;
    for (const Affine& inner : OpenStarts(egraph, site, node.children[0], offers)) {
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
  const auto is_large = [&](Id port) {
    return egraph.data(port).constant && egraph.data(port).size.constant() > kMostNormed;
  };
  const Offers::Key key = Offers::OfFamilies(egraph, {id});
  if (!offers.IsOpen(key) || std::ranges::any_of(site.ports, is_large)) return;
  for (const Affine& affine : AffineForms(egraph, id, [&](Id x) { return !IsAffine(egraph, x); })) {
    if (!affine.scale || !affine.shift) continue;
    const Tensor& wider = affine.scale->size() > affine.shift->size() ? *affine.scale : *affine.shift;
    const size_t axis = std::ranges::max_element(wider.dims()) - wider.dims().begin();
    if (wider.size() == 1) continue;
    const Channels channels = ChannelsAt(affine.extents, axis);
    const std::optional<Affine::ByChannel> by = affine.Over(channels);
    if (!by || !offers.Admit(key)) continue;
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
