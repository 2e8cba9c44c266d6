// Simplifies arithmetic with constants, and the activations around it.
#include <algorithm>
#include <cmath>
#include <utility>

#include "bench/passes/greedy/edits.h"
#include "bench/passes/greedy/passes.h"

namespace untwist::internal {
namespace {

// A pointwise operator on floats that broadcast.
Tensor Compute(const char* op, const std::vector<const Tensor*>& operands) {
  return (*Evaluate({op, std::vector<std::string>(operands.size(), "x"), {"y"}}, kNewestOpset, operands))[0];
}

bool AllAre(const Tensor& tensor, absl::FunctionRef<bool(double)> test) {
  return std::ranges::all_of(tensor.To<double>(), test);
}

// x * constant or x + constant, in floats. The constant is finite.
struct Step {
  std::string x;
  bool scales;
  Tensor constant;

  bool IsPositiveScale() const {
    return scales && AllAre(constant, [](double value) { return value > 0; });
  }
};

std::optional<Step> StepOf(const Draft& draft, const Node* node) {
  if (node == nullptr) return std::nullopt;
  const bool commutes = node->op == "Mul" || node->op == "Add";
  if (!commutes && node->op != "Div" && node->op != "Sub") return std::nullopt;
  const int side = commutes && draft.Stored(node->inputs[0]) ? 0 : 1;
  std::optional<Tensor> constant = draft.Stored(node->inputs[side]);
  if (!constant || !IsFloat(constant->type())) return std::nullopt;
  if (!commutes) constant = Compute(node->op == "Div" ? "Reciprocal" : "Neg", {&*constant});
  if (!AllAre(*constant, [](double value) { return std::isfinite(value); })) return std::nullopt;
  return Step{node->inputs[1 - side], node->op == "Mul" || node->op == "Div", *std::move(constant)};
}

// The step that makes `name`, if that has one use.
std::optional<Step> SoleStep(const Draft& draft, const std::string& name) {
  return draft.UseCount(name) == 1 ? StepOf(draft, draft.Producer(name)) : std::nullopt;
}

Node NodeOf(Draft& draft, const Step& step) {
  return {step.scales ? "Mul" : "Add", {step.x, draft.Store(step.constant)}};
}

// Whether one broadcasts to the other, so that fusing them stores no more.
bool Nest(const Tensor& a, const Tensor& b) { return Compute("Add", {&a, &b}).size() <= std::max(a.size(), b.size()); }

void FuseSteps(Draft& draft, const Node& node) {
  const std::optional<Step> last = StepOf(draft, &node);
  if (!last) return;
  const std::string& result = node.outputs[0];
  const auto is_neutral = [&](double value) { return value == (last->scales ? 1 : 0); };
  if (AllAre(last->constant, is_neutral) && draft.shape(last->x) == draft.shape(result)) {
    return draft.Replace(result, last->x);
  }
  const std::optional<Step> middle = SoleStep(draft, last->x);
  if (!middle || !Nest(middle->constant, last->constant)) return;
  if (middle->scales == last->scales) {
    const Tensor fused = Compute(last->scales ? "Mul" : "Add", {&middle->constant, &last->constant});
    return ReplaceByNode(draft, result, NodeOf(draft, {middle->x, last->scales, fused}));
  }
  // (x * a + b) * c = x * (a * c) + b * c  and  (x + a) * b + c = x * b + (a * b + c)
  const std::optional<Step> first = SoleStep(draft, middle->x);
  if (!first || first->scales != last->scales || draft.shape(first->x) != draft.shape(result) ||
      !Nest(first->constant, middle->constant) || !Nest(first->constant, last->constant)) {
    return;
  }
  const Tensor scale = last->scales ? Compute("Mul", {&first->constant, &last->constant}) : middle->constant;
  Tensor shift = Compute("Mul", {&middle->constant, last->scales ? &last->constant : &first->constant});
  if (!last->scales) shift = Compute("Add", {&shift, &last->constant});
  const std::string scaled =
      draft.Add(NodeOf(draft, {first->x, true, scale}), draft.value(result).type, draft.shape(result));
  ReplaceByNode(draft, result, NodeOf(draft, {scaled, false, shift}));
}

// The bounds of a Clip or Relu of floats, if they are constant inputs and no NaN.
std::optional<std::pair<double, double>> BoundsOf(const Draft& draft, const Node* node) {
  if (node == nullptr || (node->op != "Clip" && node->op != "Relu") || draft.opset() < 11) return std::nullopt;
  if (!IsFloat(draft.value(node->outputs[0]).type)) return std::nullopt;
  double bounds[] = {node->op == "Relu" ? 0 : -HUGE_VAL, HUGE_VAL};
  for (size_t input = 1; input < node->inputs.size(); ++input) {
    if (node->inputs[input].empty()) continue;
    const std::optional<Tensor> bound = draft.Stored(node->inputs[input]);
    if (!bound || std::isnan(bounds[input - 1] = bound->To<double>()[0])) return std::nullopt;
  }
  return std::pair(bounds[0], bounds[1]);
}

void FuseClips(Draft& draft, const Node& node) {
  const auto outer = BoundsOf(draft, &node);
  const Node* first = outer ? draft.Producer(node.inputs[0]) : nullptr;
  const auto inner = BoundsOf(draft, first);
  if (!inner) return;
  const auto clip = [&](double bound) { return std::min(std::max(bound, outer->first), outer->second); };
  const std::pair bounds(clip(inner->first), clip(inner->second));
  if (bounds == *inner) return draft.Replace(node.outputs[0], node.inputs[0]);
  const auto store = [&](double bound) {
    return draft.Store(Tensor::From<double>(draft.value(node.outputs[0]).type, {}, {bound}));
  };
  ReplaceByNode(draft, node.outputs[0], {"Clip", {first->inputs[0], store(bounds.first), store(bounds.second)}});
}

// The weight and the bias of a Conv, if they are constants and nothing else needs the weight.
struct Filter {
  Tensor weight;
  std::optional<Tensor> bias;

  // `values` along one axis of the weight.
  void Scale(const Tensor& values, int axis) {
    Ints dims(weight.rank(), 1);
    dims[axis] = values.size();
    const Tensor factors = values.Reshaped(dims);
    weight = Compute("Mul", {&weight, &factors});
  }
};

std::optional<Filter> FilterOf(const Draft& draft, const Node* conv) {
  if (conv == nullptr || conv->op != "Conv" || draft.UseCount(conv->inputs[1]) != 1) return std::nullopt;
  const bool has_bias = conv->inputs.size() > 2 && !conv->inputs[2].empty();
  const std::optional<Tensor> weight = draft.Stored(conv->inputs[1]);
  const std::optional<Tensor> bias = has_bias ? draft.Stored(conv->inputs[2]) : std::nullopt;
  return weight && has_bias == bias.has_value() ? std::optional(Filter{*weight, bias}) : std::nullopt;
}

Node WithFilter(Draft& draft, Node conv, const std::string& x, const Filter& filter) {
  conv.inputs = {x, draft.Store(filter.weight)};
  if (filter.bias) conv.inputs.push_back(draft.Store(*filter.bias));
  return conv;
}

// The constant of `step` as a list, if it varies along the channels of its operand at most.
std::optional<Tensor> PerChannel(const Draft& draft, const Step& step) {
  const Shape shape = draft.shape(step.x);
  if (shape.size() < 2 || step.constant.rank() > std::ssize(shape) || !shape[1].is_constant()) return std::nullopt;
  const Dim channels = Widened(ToShape(step.constant.dims()), shape.size())[1];
  if (channels != step.constant.size() || (channels != 1 && channels != shape[1])) return std::nullopt;
  return step.constant.Strided({shape[1].constant()}, {channels == 1 ? 0 : 1});
}

void FoldIntoConvBefore(Draft& draft, const Node& node) {
  const std::optional<Step> step = StepOf(draft, &node);
  if (!step) return;
  const Node* relu = step->IsPositiveScale() ? SoleProducer(draft, step->x, "Relu") : nullptr;
  const Node* conv = SoleProducer(draft, relu != nullptr ? relu->inputs[0] : step->x, "Conv");
  std::optional<Filter> filter = FilterOf(draft, conv);
  const std::optional<Tensor> values = filter ? PerChannel(draft, *step) : std::nullopt;
  if (!values) return;
  if (step->scales) filter->Scale(*values, 0);
  if (filter->bias) {
    filter->bias = Compute(step->scales ? "Mul" : "Add", {&*filter->bias, &*values});
  } else if (!step->scales) {
    filter->bias = values;
  }
  draft.Replace(node.outputs[0], step->x);
  ReplaceByNode(draft, conv->outputs[0], WithFilter(draft, *conv, conv->inputs[0], *filter));
}

// Whether `name` is x * (erf(...) + 1), or the same with a Tanh: a Gelu but for its half.
bool IsTwiceAGelu(const Draft& draft, const std::string& name) {
  const auto reads = [&](const Node* node, absl::string_view op, const auto& is_operand) {
    return node != nullptr && node->op == op && std::ranges::any_of(node->inputs, [&](const std::string& input) {
             return is_operand(draft.Producer(input));
           });
  };
  const auto is_curve = [](const Node* node) { return node != nullptr && (node->op == "Erf" || node->op == "Tanh"); };
  return reads(draft.Producer(name), "Mul", [&](const Node* sum) { return reads(sum, "Add", is_curve); });
}

void FoldIntoConvAfter(Draft& draft, const Node& conv) {
  std::optional<Filter> filter = FilterOf(draft, &conv);
  if (!filter) return;
  const Node* relu = SoleProducer(draft, conv.inputs[0], "Relu");
  const std::optional<Step> step = SoleStep(draft, relu != nullptr ? relu->inputs[0] : conv.inputs[0]);
  if (!step || !(relu != nullptr ? step->IsPositiveScale() : step->scales) || IsTwiceAGelu(draft, step->x)) return;
  const auto groups = conv.GetOr<int64_t>("group", 1);
  const bool is_depthwise = groups == filter->weight.dims()[0] && filter->weight.dims()[1] == 1;
  const std::optional<Tensor> values = PerChannel(draft, *step);
  if (!values || draft.shape(step->x) != draft.shape(conv.inputs[0]) || (groups != 1 && !is_depthwise)) return;
  filter->Scale(*values, groups == 1 ? 1 : 0);
  const std::string x =
      relu != nullptr ? draft.Add({"Relu", {step->x}}, values->type(), draft.shape(step->x)) : step->x;
  ReplaceByNode(draft, conv.outputs[0], WithFilter(draft, conv, x, *filter));
}

void SinkRelu(Draft& draft, const Node& node) {
  if (node.op != "Concat" && (node.op != "MaxPool" || node.outputs.size() > 1)) return;
  Node moved = node;
  for (std::string& name : moved.inputs) {
    const Node* relu = SoleProducer(draft, name, "Relu");
    if (relu == nullptr || SoleProducer(draft, relu->inputs[0], "Conv") != nullptr) return;
    name = relu->inputs[0];
  }
  const std::string& result = node.outputs[0];
  ReplaceByNode(draft, result, {"Relu", {draft.Add(std::move(moved), draft.value(result).type, draft.shape(result))}});
}

}  // namespace

void SimplifyArithmetic(Draft& draft) {
  draft.Sweep([&](const Node& node) {
    FuseSteps(draft, node);
    FuseClips(draft, node);
  });
}

void FoldScalesIntoConv(Draft& draft) {
  draft.Sweep([&](const Node& node) {
    FoldIntoConvBefore(draft, node);
    FoldIntoConvAfter(draft, node);
  });
}

void SinkRelus(Draft& draft) {
  draft.Sweep([&](const Node& node) { SinkRelu(draft, node); });
}

}  // namespace untwist::internal
