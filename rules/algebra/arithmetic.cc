// Fusion of arithmetic with constants.
#include "rules/algebra/affine.h"
#include "rules/match/chains.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// A scale crosses this many Relus at most, since each crossing makes new values.
constexpr int kMostCrossings = 4;

class Fusion {
 public:
  using MatchSite = void (Fusion::*)(const TensorEGraph&, int, Actions&);

  static Rule MakeRule(const char* name, int depth, MatchSite match) {
    return {name, depth,
            [match, fusion = std::make_shared<Fusion>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                         Actions& actions) {
              if (fusion->loaded_ids_ == 0) fusion->loaded_ids_ = egraph.id_count();
              for (const int site : egraph.SitesAt(classes)) ((*fusion).*match)(egraph, site, actions);
            }};
  }

  void Chain(const TensorEGraph& egraph, int index, Actions& actions) {
    const Site& site = egraph.site(index);
    const std::optional<int> port = VariablePort(egraph, site.operation, site.ports);
    if (site.span > 1 || !port || !IsAffine(egraph, site.ports[*port])) return;
    const std::optional<Affine> outer = AffineOf(egraph, site.operation, site.ports);
    if (!outer) return;
    for (const Affine& inner : AffineForms(egraph, outer->x)) {
      if (std::optional<Affine> fused = Admit(egraph, index, inner.x) ? Compose(inner, *outer) : std::nullopt) {
        actions.push_back([result = site.ports.back(), fused = *std::move(fused)](TensorEGraph& g) {
          g.Union(result, AddAffine(g, fused, 2));
        });
      }
    }
  }

  void AcrossRelu(const TensorEGraph& egraph, int index, Actions& actions) {
    const Site& site = egraph.site(index);
    const std::optional<int> port = VariablePort(egraph, site.operation, site.ports);
    if (site.span > kMostCrossings || !port) return;
    for (const ENode node : egraph.Nodes(site.ports[*port])) {
      const Operation* relu = egraph.OperationOf(node);
      if (relu == nullptr || !relu->signature || relu->name() != "Relu") continue;
      const std::optional<Affine> outer = AffineOf(egraph, site.operation, site.ports);
      if (!outer || !outer->scale) return;
      for (const Affine& inner : AffineForms(egraph, node.children[0])) {
        const bool hoists = outer->IsPositiveScale();
        const bool sinks = inner.IsPositiveScale();
        std::optional<Affine> fused =
            (hoists || sinks) && Admit(egraph, index, inner.x) ? Compose(inner, *outer) : std::nullopt;
        if (!fused) continue;
        actions.push_back([=, result = site.ports.back(), span = site.span + 1](TensorEGraph& g) mutable {
          if (hoists) g.Union(result, g.AddSite(*relu, {AddAffine(g, *fused, span)}, span).results[0]);
          if (!sinks) return;
          fused->x = g.AddSite(*relu, {fused->x}, span).results[0];
          g.Union(result, AddAffine(g, *fused, span));
        });
      }
    }
  }

 private:
  // The product in the middle of a fused pair is no start: what it is the product of serves better.
  bool Admit(const TensorEGraph& egraph, int site, Id start) {
    const bool is_head = !IsAffine(egraph, start);
    return (is_head || egraph.data(start).root < loaded_ids_) && starts_.Admit(site, start, is_head);
  }

  size_t loaded_ids_ = 0;
  ChainStarts starts_;
};

}  // namespace

Rule FuseArithmetic() { return Fusion::MakeRule("fuse-arithmetic", 1, &Fusion::Chain); }

Rule FuseAcrossRelu() { return Fusion::MakeRule("fuse-across-relu", 2, &Fusion::AcrossRelu); }

}  // namespace untwist::internal
