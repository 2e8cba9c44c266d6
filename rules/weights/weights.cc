// Folding of what surrounds a linear operator into its weight and its bias.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/attributes.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"
#include "rules/weights/map.h"

namespace untwist::internal {
namespace {

// A Conv counts apart, since motion does not lead to it.
Offers::Key KeyOfFold(const TensorEGraph& egraph, const ENode& linear, Id result, Id from) {
  return {egraph.data(result).root, egraph.data(from).root, egraph.OperationOf(linear, "Conv") != nullptr};
}

// Nothing unless `node` is a linear operator with a constant factor.
std::optional<Offers::Key> KeyOfFoldInto(const TensorEGraph& egraph, const ENode& node, Id result) {
  if (egraph.OperationOf(node, kLinear) == nullptr) return std::nullopt;
  const int data = egraph.data(node.children[0]).constant ? 1 : 0;
  if (!egraph.data(node.children[1 - data]).constant) return std::nullopt;
  return KeyOfFold(egraph, node, result, node.children[data]);
}

// Whether it may fold where the result is exact. A sum has no one rounding, so a Conv may take what every runtime
// folds into it, as long as no epsilon is lost in its bias. Any other operator may only gain a bias. A shift
// that all channels share may be an epsilon, which must be added last.
bool KeepsExact(const Linear& linear, const Affine& affine, const Affine::ByChannel& by,
                const std::vector<double>& bias) {
  const bool is_uniform = std::ranges::count(by.shift, by.shift[0]) == std::ssize(by.shift);
  if (affine.shift && is_uniform && by.shift[0] != 0) return false;
  if (!linear.node.op.starts_with("Conv")) return !affine.scale && !linear.inputs[2].is_given();
  for (size_t i = 0; i < bias.size(); ++i) {
    const auto [less, more] = std::minmax({std::abs(bias[i] * by.scale[i]), std::abs(by.shift[i])});
    if (less > 0 && less < more * (BitsOf(affine.type) > 16 ? 0x1p-18 : 0x1p-8)) return false;
  }
  return true;
}

Runs RunsOfResults(const Linear& linear) {
  const Channels& in = linear.in_weight;
  return {in.inner.constant(), in.count, linear.node.op == "ConvTranspose" ? in.outer.constant() / linear.groups() : 1};
}

Runs RunsOfInputs(const Linear& linear) {
  const int64_t in_group = linear.in_data->count / linear.groups();
  if (linear.IsTransposed()) return {linear.in_result.count, in_group, 1};
  return {linear.in_weight.inner.constant() / in_group, in_group, linear.in_result.count / linear.groups()};
}

void FoldAfter(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  const auto is_open = [&](const ENode& node) {
    const std::optional<Offers::Key> key = KeyOfFoldInto(egraph, node, id);
    return key && offers.IsOpen(*key);
  };
  // From the middle of a chain there is no more to gain than from its head.
  const auto is_wanted = [&](Id x) {
    const auto nodes = egraph.Nodes(x);
    return std::any_of(nodes.begin(), nodes.end(), is_open) && !IsAffine(egraph, x);
  };
  for (const Affine& affine : AffineForms(egraph, id, is_wanted)) {
    for (const ENode node : egraph.Nodes(affine.x)) {
      std::optional<Linear> linear = is_open(node) ? LinearOf(egraph, node) : std::nullopt;
      const std::optional<Affine::ByChannel> by = linear ? affine.Over(linear->in_result) : std::nullopt;
      std::optional<std::vector<double>> bias = by ? BiasOf(egraph, *linear) : std::nullopt;
      if (!bias || (affine.shift && !TakesBias(*linear))) continue;
      if (egraph.data(id).is_exact && !KeepsExact(*linear, affine, *by, *bias)) continue;
      offers.Admit(*KeyOfFoldInto(egraph, node, id));
      for (size_t i = 0; i < bias->size(); ++i) (*bias)[i] = (*bias)[i] * by->scale[i] + by->shift[i];
      actions.push_back(
          [=, scales = affine.scale.has_value(), shifts = affine.shift.has_value()](TensorEGraph& g) mutable {
            if ((shifts || linear->inputs[2].is_given()) && !SetBias(g, *linear, *bias)) return;
            if (scales) ScaleWeight(g, *linear, RunsOfResults(*linear), by->scale);
            Equate(id, *linear)(g);
          });
    }
  }
}

void FoldBefore(const TensorEGraph& egraph, Id id, OperatorNames operators, Offers& offers, Actions& actions) {
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<Id> x = egraph.OperationOf(node, operators) != nullptr ? DataOfMap(egraph, node) : std::nullopt;
    std::optional<Linear> linear = x && IsAffine(egraph, *x) ? LinearOf(egraph, node) : std::nullopt;
    if (!linear || !linear->in_data) continue;
    const bool is_conv = linear->node.op == "Conv";
    const bool pads = PadsAutomatically(linear->node) || !IsAll(linear->node, "pads", 0);
    // A shift would reach the padding too, and turn an exact 0 into a difference of sums.
    const bool takes_shift =
        !pads && !egraph.data(id).is_exact && TakesBias(*linear) && linear->node.GetOr("alpha", 1.0F) == 1;
    const auto is_wanted = [&](Id start) {
      return offers.IsOpen(KeyOfFold(egraph, node, id, start)) && !IsAffine(egraph, start);
    };
    for (const Affine& affine : AffineForms(egraph, *x, is_wanted)) {
      if (affine.shift && !takes_shift) continue;
      // One number passes through a product by a rule of its own.
      if (!is_conv && (egraph.data(id).is_exact || (!affine.shift && affine.scale->size() == 1))) continue;
      const std::optional<Affine::ByChannel> by = affine.Over(*linear->in_data);
      if (!by || !offers.Admit(KeyOfFold(egraph, node, id, affine.x))) continue;
      actions.push_back([=](TensorEGraph& g) mutable {
        std::optional<std::vector<double>> bias = affine.shift ? BiasOf(g, *linear) : std::nullopt;
        const Id weight = linear->inputs[linear->weight].id;
        if (affine.shift &&
            !(bias && AddResponse(g, weight, linear->groups(), linear->IsTransposed(), by->shift, *bias) &&
              SetBias(g, *linear, *bias))) {
          return;
        }
        if (affine.scale) ScaleWeight(g, *linear, RunsOfInputs(*linear), by->scale);
        linear->inputs[1 - linear->weight].id = affine.x;
        Equate(id, *linear)(g);
      });
    }
  }
}

}  // namespace

Rule FoldIntoResults() { return OnClasses("fold-into-weights", 2, FoldAfter); }
Rule FoldIntoConvInputs() {
  return OnClasses("fold-before-conv", 2, [](const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
    FoldBefore(egraph, id, "Conv", offers, actions);
  });
}

Rule FoldIntoProductInputs() {
  return OnClasses("fold-before-product", 2, [](const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
    FoldBefore(egraph, id, "MatMul|Gemm", offers, actions);
  });
}

}  // namespace untwist::internal
