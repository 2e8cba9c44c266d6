// Folding of what surrounds a linear operator into its weight and its bias.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "ir/attributes.h"
#include "rules/rules.h"
#include "rules/weights/linear.h"

namespace untwist::internal {
namespace {

bool Has(const TensorEGraph& egraph, Id id, absl::string_view op) {
  for (const ENode node : egraph.Nodes(id)) {
    const Operation* operation = egraph.OperationOf(node);
    if (operation != nullptr && operation->op != nullptr && operation->name() == op) return true;
  }
  return false;
}

void Equate(TensorEGraph& egraph, Id id, Linear linear) {
  if (linear.inputs.back().id == egraph::kNoId) linear.inputs.pop_back();
  EquateWithNode(egraph, id, linear.node, linear.inputs);
}

// A result is offered once from each value that it can be computed from: motion gives it the other layouts. A Conv
// counts apart, since motion does not lead to it.
class Offers {
 public:
  bool IsNew(const TensorEGraph& egraph, const Linear& linear, Id result, Id from) {
    return made_.insert({linear.node.op == "Conv", egraph.data(result).root, egraph.data(from).root}).second;
  }

 private:
  absl::flat_hash_set<std::tuple<bool, Id, Id>> made_;
};

// Whether the class is at most two steps of arithmetic from a linear operator. It reads no constant.
bool IsNearLinear(const TensorEGraph& egraph, Id id, int steps) {
  for (const ENode node : egraph.Nodes(id)) {
    if (steps < 2 && LinearOf(egraph, node)) return true;
    const std::optional<int> port = VariablePort(egraph, egraph.OperationOf(node), node.children);
    if (steps > 0 && port && IsNearLinear(egraph, node.children[*port], steps - 1)) return true;
  }
  return false;
}

void FoldAfter(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  if (!IsNearLinear(egraph, id, 2)) return;
  for (const Affine& affine : AffineForms(egraph, id)) {
    // From the middle of a chain there is no more to gain than from its head.
    if (IsAffine(egraph, affine.x)) continue;
    for (const ENode node : egraph.Nodes(affine.x)) {
      std::optional<Linear> linear = LinearOf(egraph, node);
      if (!linear) continue;
      const auto scale = affine.scale ? PerChannel(affine, *affine.scale, linear->in_result) : std::nullopt;
      const auto shift = affine.shift ? PerChannel(affine, *affine.shift, linear->in_result) : std::nullopt;
      std::optional<std::vector<double>> bias = BiasOf(egraph, *linear);
      if (!bias || scale.has_value() != affine.scale.has_value() || shift.has_value() != affine.shift.has_value())
        continue;
      if ((shift && !TakesBias(*linear)) || !offers.IsNew(egraph, *linear, id, linear->data().id)) continue;
      for (size_t i = 0; i < bias->size(); ++i)
        (*bias)[i] = (*bias)[i] * (scale ? (*scale)[i] : 1) + (shift ? (*shift)[i] : 0);
      actions.push_back([=](TensorEGraph& g) mutable {
        if ((shift || linear->inputs[2].id != egraph::kNoId) && !SetBias(g, *linear, *bias)) return;
        const auto channels = [count = linear->in_weight.count] { return Iota(count); };
        if (scale) ScaleWeight(g, *linear, linear->in_weight.inner.constant(), channels, *scale);
        Equate(g, id, *linear);
      });
    }
  }
}

bool IsUnpadded(const Node& conv) {
  const std::string mode = conv.GetOr<std::string>("auto_pad", "NOTSET");
  return (mode == "NOTSET" || mode == "VALID") && IsAll(conv, "pads", 0);
}

// The first of the input channels that `output` reads.
int64_t FirstReadBy(const Linear& conv, int64_t output) {
  const int64_t outputs_in_group = conv.in_result.count / conv.node.GetOr<int64_t>("group", 1);
  return output / outputs_in_group * conv.inputs[1].shape[1].constant();
}

// The input channel of each kernel of the weight.
Ints InputChannels(const Linear& conv) {
  const int64_t inputs = conv.inputs[1].shape[1].constant();
  Ints channels(conv.in_result.count * inputs);
  for (int64_t output = 0; output < conv.in_result.count; ++output) {
    std::iota(channels.begin() + output * inputs, channels.begin() + (output + 1) * inputs, FirstReadBy(conv, output));
  }
  return channels;
}

// Adds what the Conv makes of an input that is `shift` everywhere. That must be tame too, or what cancels it in the
// result would leave only its rounding error.
bool AddResponse(const TensorEGraph& egraph, const Linear& conv, const std::vector<double>& shift,
                 std::vector<double>& bias) {
  const std::optional<Tensor> weight = egraph.ValueOf(conv.inputs[1].id);
  if (!weight) return false;
  const int64_t row = conv.in_weight.inner.constant();
  const int64_t inputs = conv.inputs[1].shape[1].constant();
  const int64_t kernel = row / inputs;
  for (int64_t output = 0; output < conv.in_result.count; ++output) {
    const std::vector<double> values = weight->Strided({row}, {1}, output * row).To<double>();
    const int64_t first = FirstReadBy(conv, output);
    double response = 0;
    for (int64_t input = 0; input < inputs; ++input) {
      for (int64_t i = 0; i < kernel; ++i) response += values[input * kernel + i] * shift[first + input];
    }
    if (!IsTameShift(weight->type(), response)) return false;
    bias[output] += response;
  }
  return true;
}

void FoldBefore(const TensorEGraph& egraph, Id id, const Linear& conv, Offers& offers, Actions& actions) {
  const Shape& input = conv.data().shape;
  const Shape& weight = conv.inputs[1].shape;
  const Channels channels = {input[0], weight[1].constant() * conv.node.GetOr<int64_t>("group", 1),
                             Product(absl::MakeSpan(input).subspan(2))};
  if (input[1] != channels.count || conv.in_result.count % (channels.count / weight[1].constant()) != 0) return;
  for (const Affine& affine : AffineForms(egraph, conv.data().id)) {
    // A shift would reach the padding too. What follows a product or quotient of two variables is the end of a
    // spelled-out Gelu or normalization, which runtimes fuse only while it is whole.
    if (affine.shift && !IsUnpadded(conv.node)) continue;
    if (IsAffine(egraph, affine.x) || Has(egraph, affine.x, "Mul") || Has(egraph, affine.x, "Div") ||
        Has(egraph, affine.x, "Erf"))
      continue;
    const auto scale = affine.scale ? PerChannel(affine, *affine.scale, channels) : std::nullopt;
    const auto shift = affine.shift ? PerChannel(affine, *affine.shift, channels) : std::nullopt;
    if (scale.has_value() != affine.scale.has_value() || shift.has_value() != affine.shift.has_value()) continue;
    if (!offers.IsNew(egraph, conv, id, affine.x)) continue;
    actions.push_back([=, linear = conv, x = affine.x](TensorEGraph& g) mutable {
      std::optional<std::vector<double>> bias = BiasOf(g, linear);
      if (shift && !(bias && AddResponse(g, linear, *shift, *bias) && SetBias(g, linear, *bias))) return;
      const int64_t kernel = Product(absl::MakeSpan(linear.inputs[1].shape).subspan(2)).constant();
      if (scale)
        ScaleWeight(
            g, linear, kernel, [linear] { return InputChannels(linear); }, *scale);
      linear.inputs[0].id = x;
      Equate(g, id, linear);
    });
  }
}

void SearchConvs(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  for (const ENode node : egraph.Nodes(id)) {
    const Operation* operation = egraph.OperationOf(node);
    if (operation == nullptr || operation->name() != "Conv") continue;
    const std::optional<Linear> conv = LinearOf(egraph, node);
    if (conv && conv->data().shape.size() == conv->inputs[1].shape.size())
      FoldBefore(egraph, id, *conv, offers, actions);
  }
}

Rule OfferingRule(const char* name, void (*search)(const TensorEGraph&, Id, Offers&, Actions&)) {
  return {name, 2,
          [search, offers = std::make_shared<Offers>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                        Actions& actions) {
            for (const Id id : classes) search(egraph, id, *offers, actions);
          }};
}

}  // namespace

Rule FoldIntoResults() { return OfferingRule("fold-into-weights", FoldAfter); }

Rule FoldIntoConvInputs() { return OfferingRule("fold-before-conv", SearchConvs); }

}  // namespace untwist::internal
