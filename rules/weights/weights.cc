// Folding of what surrounds a linear operator into its weight and its bias.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/attributes.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"
#include "rules/weights/linear.h"

namespace untwist::internal {
namespace {

// A Conv counts apart, since motion does not lead to it.
Offers::Key KeyOfFold(const TensorEGraph& egraph, const ENode& linear, Id result, Id from) {
  return {egraph.data(result).root, egraph.data(from).root, egraph.OperationOf(linear, "Conv") != nullptr};
}

// Whether the class is at most `steps` of arithmetic from a linear operator. It reads no constant.
bool IsNearLinear(const TensorEGraph& egraph, Id id, int steps) {
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<int> port = VariablePort(egraph, egraph.OperationOf(node), node.children);
    if (port && (egraph.Has(node.children[*port], kLinear) ||
                 (steps > 1 && IsNearLinear(egraph, node.children[*port], steps - 1))))
      return true;
  }
  return false;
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

void FoldAfter(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  for (const Affine& affine : IsNearLinear(egraph, id, 2) ? AffineForms(egraph, id) : std::vector<Affine>()) {
    // From the middle of a chain there is no more to gain than from its head.
    if (IsAffine(egraph, affine.x)) continue;
    for (const ENode node : egraph.Nodes(affine.x)) {
      if (egraph.OperationOf(node, kLinear) == nullptr) continue;
      const Offers::Key key =
          KeyOfFold(egraph, node, id, node.children[egraph.data(node.children[0]).constant ? 1 : 0]);
      std::optional<Linear> linear = offers.IsOpen(key) ? LinearOf(egraph, node) : std::nullopt;
      const std::optional<Affine::ByChannel> by = linear ? affine.Over(linear->in_result) : std::nullopt;
      std::optional<std::vector<double>> bias = by ? BiasOf(egraph, *linear) : std::nullopt;
      if (!bias || (affine.shift && !TakesBias(*linear))) continue;
      if (egraph.data(id).is_exact && !KeepsExact(*linear, affine, *by, *bias)) continue;
      offers.Admit(key);
      for (size_t i = 0; i < bias->size(); ++i) (*bias)[i] = (*bias)[i] * by->scale[i] + by->shift[i];
      actions.push_back(
          [=, scales = affine.scale.has_value(), shifts = affine.shift.has_value()](TensorEGraph& g) mutable {
            if ((shifts || linear->inputs[2].is_given()) && !SetBias(g, *linear, *bias)) return;
            if (scales)
              ScaleWeight(g, *linear, {linear->in_weight.inner.constant(), linear->in_weight.count, 1}, by->scale);
            Equate(id, *linear)(g);
          });
    }
  }
}

// Adds what the Conv makes of an input that is `shift` everywhere. That must be tame too, or what cancels it in the
// result would leave only its rounding error.
bool AddResponse(const TensorEGraph& egraph, const Linear& conv, const Runs& runs, const std::vector<double>& shift,
                 std::vector<double>& bias) {
  const std::optional<Tensor> weight = egraph.ValueOf(conv.inputs[1].id);
  for (int64_t output = 0; weight && output < conv.in_result.count; ++output) {
    const int64_t row = runs.length * runs.in_group;
    const std::vector<double> values = weight->Strided({row}, {1}, output * row).To<double>();
    const double* shifts = &shift[output / runs.repeats * runs.in_group];
    double response = 0;
    for (int64_t i = 0; i < row; ++i) response += values[i] * shifts[i / runs.length];
    if (!IsTameShift(weight->type(), response)) return false;
    bias[output] += response;
  }
  return weight.has_value();
}

void FoldBefore(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  for (const ENode node : egraph.Nodes(id)) {
    const bool may_fold = egraph.OperationOf(node, "Conv") != nullptr && IsAffine(egraph, node.children[0]);
    std::optional<Linear> conv = may_fold ? LinearOf(egraph, node) : std::nullopt;
    if (!conv || conv->data().shape.size() != conv->inputs[1].shape.size()) continue;
    const Shape input = conv->data().shape;
    const int64_t in_group = conv->inputs[1].shape[1].constant();
    const auto groups = conv->node.GetOr<int64_t>("group", 1);
    if (input[1] != in_group * groups || conv->in_result.count % groups != 0) continue;
    const Runs runs = {conv->in_weight.inner.constant() / in_group, in_group, conv->in_result.count / groups};
    const bool pads =
        !IsAmong(conv->node.GetOr<std::string>("auto_pad", "NOTSET"), "NOTSET|VALID") || !IsAll(conv->node, "pads", 0);
    for (const Affine& affine : AffineForms(egraph, conv->data().id)) {
      // A shift would reach the padding too, and turn an exact 0 into a difference of sums.
      if ((affine.shift && (pads || egraph.data(id).is_exact)) || IsAffine(egraph, affine.x)) continue;
      const std::optional<Affine::ByChannel> by = affine.Over(ChannelsAt(input, 1));
      if (!by || !offers.Admit(KeyOfFold(egraph, node, id, affine.x))) continue;
      actions.push_back([=](TensorEGraph& g) mutable {
        std::optional<std::vector<double>> bias = BiasOf(g, *conv);
        if (affine.shift && !(bias && AddResponse(g, *conv, runs, by->shift, *bias) && SetBias(g, *conv, *bias)))
          return;
        if (affine.scale) ScaleWeight(g, *conv, runs, by->scale);
        conv->inputs[0].id = affine.x;
        Equate(id, *conv)(g);
      });
    }
  }
}

}  // namespace

Rule FoldIntoResults() { return OnClasses("fold-into-weights", 2, FoldAfter); }
Rule FoldIntoConvInputs() { return OnClasses("fold-before-conv", 2, FoldBefore); }

}  // namespace untwist::internal
