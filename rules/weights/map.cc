#include "rules/weights/map.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/ops/apply.h"
#include "ir/small_float.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Two thin matrices can describe a product that no memory holds.
constexpr double kMostWeights = 1 << 26;

constexpr OperatorNames kMaps = "Conv|MatMul|Gemm";

Dim Positions(const Shape& shape) { return Product(absl::MakeSpan(shape).subspan(2)); }

// Whether the map is x @ w.
bool HasChannelsLast(const LinearMap& map) { return !map.is_conv && Positions(map.shape) == 1; }

std::optional<Window> PaddedWindow(const Linear& conv, const Shape& result) {
  const absl::StatusOr<Window> window = WindowOf(conv.node, Spatial(conv.inputs[1].shape));
  if (!window.ok()) return std::nullopt;
  Ints sizes;
  Ints positions;
  for (size_t i = 0; i < window->size() && PadsAutomatically(conv.node); ++i) {
    // Without a stride, the pads are the same at every size.
    const bool is_dense = (*window)[i].stride == 1;
    const Dim& size = conv.data().shape[i + 2];
    if (!is_dense && !(size.is_constant() && result[i + 2].is_constant())) return std::nullopt;
    sizes.push_back(is_dense ? 1 : size.constant());
    positions.push_back(is_dense ? 1 : result[i + 2].constant());
  }
  const absl::StatusOr<Window> padded = WithPads(conv.node, *window, sizes, positions);
  return padded.ok() ? std::optional(*padded) : std::nullopt;
}

// For each tap of `from`, the tap of `to` that reads the same element.
std::optional<Ints> TapsWithin(const Window& from, const Window& to) {
  Ints taps = {0};
  for (size_t i = 0; i < to.size(); ++i) {
    const WindowAxis axis = i < from.size() ? from[i] : WindowAxis{1};
    if (axis.stride != to[i].stride) return std::nullopt;
    for (const int64_t outer : std::exchange(taps, {})) {
      for (int64_t tap = 0; tap < axis.kernel.constant(); ++tap) {
        const int64_t offset = tap * axis.dilation - axis.pad_before + to[i].pad_before;
        if (offset < 0 || offset % to[i].dilation != 0 || offset >= to[i].Reach().constant()) return std::nullopt;
        taps.push_back(outer * to[i].kernel.constant() + offset / to[i].dilation);
      }
    }
  }
  return taps;
}

// Adds `factor` times `weight` to `sum`, which has the kernel `to`, but never transposed.
void Accumulate(const Tensor& weight, const Kernel& from, double factor, const Kernel& to, std::vector<double>& sum) {
  const Tensor rows = from.is_transposed ? Transposed(weight.Reshaped({from.inputs, from.outputs}), {1, 0}) : weight;
  const int64_t length = rows.size() / from.outputs;
  const Ints taps = *TapsWithin(from.window, to.window);
  const int64_t width = from.inputs / from.groups;
  const int64_t room = to.inputs / to.groups;
  const int64_t step = to.taps();
  for (int64_t output = 0; output < from.outputs; ++output) {
    const std::vector<double> values = rows.Strided({length}, {1}, output * length).To<double>();
    auto value = values.begin();
    const int64_t first = output * room + output / (from.outputs / from.groups) * width % room;
    for (int64_t input = first; input < first + width; ++input) {
      for (const int64_t tap : taps) sum[input * step + tap] += factor * *value++;
    }
  }
}

// The weight as [groups, outputs, inputs, taps] of fewer groups, in a type that is wide enough to multiply in.
Tensor InGroups(const Tensor& weight, const Kernel& from, int64_t groups) {
  const Kernel to = {from.inputs, from.outputs, groups, from.window};
  std::vector<double> values(to.size());
  Accumulate(weight, from, 1, to, values);
  return Tensor::From(weight.type() == DataType::kFloat64 ? DataType::kFloat64 : DataType::kFloat32,
                      {groups, to.outputs / groups, to.inputs / groups, to.taps()}, std::move(values));
}

absl::StatusOr<Tensor> Multiplied(const Tensor& inner, const Tensor& outer) {
  const Ints& in = inner.dims();
  const Ints& out = outer.dims();
  if (out[3] == 1) {
    return Apply("MatMul", {outer.Reshaped({out[0], out[1], out[2]}), inner.Reshaped({in[0], in[1], in[2] * in[3]})});
  }
  return Apply("MatMul", {Transposed(inner, {0, 3, 2, 1}), outer});
}

// Whether outer(inner(x)) has the window and the form of `inner`, and not those of `outer`.
bool TakesAfterInner(const LinearMap& inner, const LinearMap& outer) {
  return outer.kernel.IsPointwise() && (inner.is_conv || !outer.is_conv);
}

using Compute = std::function<absl::StatusOr<std::vector<double>>(const Tensors&)>;

// Gives `map` the weight that `compute` makes of those of `sources`. `recipe` and the kernels must tell how.
void Derive(TensorEGraph& egraph, const std::vector<LinearMap>& sources, std::string recipe, Compute compute,
            LinearMap& map) {
  const auto note = [&](const Kernel& kernel) {
    absl::StrAppend(&recipe, ";", kernel.inputs, ",", kernel.outputs, ",", kernel.groups,
                    kernel.is_transposed ? "T" : "");
    for (const WindowAxis& axis : kernel.window) {
      absl::StrAppend(&recipe, "/", axis.kernel.constant(), ",", axis.dilation, ",", axis.pad_before);
    }
  };
  std::vector<Id> weights;
  bool is_rescaled = false;
  for (const LinearMap& source : sources) {
    note(source.kernel);
    weights.push_back(source.weight);
    is_rescaled |= egraph.data(source.weight).is_rescaled;
  }
  map.kernel.is_transposed = HasChannelsLast(map);
  note(map.kernel);
  const auto store = [compute = std::move(compute),
                      to = map.kernel](const Tensors& operands) -> absl::StatusOr<Tensors> {
    ASSIGN_OR_RETURN(std::vector<double> values, compute(operands));
    const DataType type = operands[0].type();
    const int64_t row = to.size() / to.outputs;
    for (int64_t output = 0; output < to.outputs; ++output) {
      if (!KeepsDigits(type, absl::MakeConstSpan(values).subspan(output * row, row)))
        return Unsupported("out of range");
    }
    const Tensor weight = Tensor::From(type, {to.outputs, row}, std::move(values));
    return Tensors{(to.is_transposed ? Transposed(weight, {1, 0}) : weight).Reshaped({to.size()})};
  };
  map.weight = egraph.AddConstantFrom(weights, map.kernel.size(),
                                      Tensor::FromBytes(DataType::kUint8, {std::ssize(recipe)}, recipe), store);
  egraph.mutable_data(map.weight).is_rescaled |= is_rescaled;
}

std::vector<Attribute> AttributesOf(const Kernel& kernel) {
  Ints sizes;
  Ints strides;
  Ints dilations;
  Ints pads;
  for (const WindowAxis& axis : kernel.window) {
    sizes.push_back(axis.kernel.constant());
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
    pads.push_back(axis.pad_before);
  }
  for (const WindowAxis& axis : kernel.window) pads.push_back(axis.pad_after);
  return {{"dilations", dilations},
          {"group", kernel.groups},
          {"kernel_shape", sizes},
          {"pads", pads},
          {"strides", strides}};
}

}  // namespace

int64_t Kernel::taps() const {
  int64_t count = 1;
  for (const WindowAxis& axis : window) count *= axis.kernel.constant();
  return count;
}

bool Kernel::IsPointwise() const {
  return std::ranges::all_of(window, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.pad_after == 0;
  });
}

bool Kernel::Covers(const Kernel& other) const {
  return inputs == other.inputs && outputs == other.outputs && other.groups % groups == 0 &&
         (other.IsPointwise() || other.window.size() == window.size()) && TapsWithin(other.window, window);
}

std::optional<Id> DataOfMap(const TensorEGraph& egraph, const ENode& node) {
  if (egraph.OperationOf(node, kMaps) == nullptr) return std::nullopt;
  const bool is_first = !egraph.data(node.children[0]).constant;
  if (is_first != egraph.data(node.children[1]).constant.has_value()) return std::nullopt;
  return egraph.Find(node.children[is_first ? 0 : 1]);
}

bool IsMapOf(const TensorEGraph& egraph, Id id, Id x) {
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<Id> source = DataOfMap(egraph, node);
    if (source && egraph.data(*source).root == egraph.data(x).root) return true;
  }
  return false;
}

std::optional<LinearMap> MapOf(const TensorEGraph& egraph, const ENode& node) {
  const std::optional<Linear> linear = DataOfMap(egraph, node) ? LinearOf(egraph, node) : std::nullopt;
  if (!linear || !linear->in_data || linear->node.GetOr("alpha", 1.0F) != 1) return std::nullopt;
  const Channels& in = *linear->in_data;
  const Channels& out = linear->in_result;
  std::optional<std::vector<double>> bias = BiasOf(egraph, *linear);
  if (!bias) return std::nullopt;
  if (std::ranges::count(*bias, 0) == out.count) bias->clear();
  LinearMap map = {egraph.Find(linear->data().id),
                   {in.outer, in.count, in.inner},
                   {out.outer, out.count, out.inner},
                   linear->node.op == "Conv",
                   {in.count, out.count, linear->groups(), {WindowAxis{1}}, linear->IsTransposed()},
                   linear->inputs[linear->weight].id,
                   *std::move(bias)};
  if (!map.is_conv) return in.outer == out.outer && in.inner == out.inner ? std::optional(map) : std::nullopt;
  map.shape = linear->data().shape;
  map.result = egraph.OperationOf(node)->spelling.shapes.back();
  std::optional<Window> window = PaddedWindow(*linear, map.result);
  if (!window) return std::nullopt;
  map.kernel.window = *std::move(window);
  return map;
}

std::optional<LinearMap> Placed(LinearMap map, Id x, const Shape& shape, size_t axis) {
  const Channels channels = ChannelsAt(shape, axis);
  if (map.is_conv ? axis != 1 || shape.size() < 3 : HasChannelsLast(map) && channels.inner != 1) return std::nullopt;
  map.x = x;
  map.shape = map.result = map.is_conv ? shape : Shape{channels.outer, channels.count, channels.inner};
  map.shape[1] = map.kernel.inputs;
  map.result[1] = map.kernel.outputs;
  map.kernel.window.assign(map.shape.size() - 2, WindowAxis{1});
  return map;
}

LinearMap Summed(TensorEGraph& egraph, const std::vector<LinearMap>& terms, const std::vector<double>& signs) {
  LinearMap sum = terms[0];
  sum.bias.clear();
  std::vector<Kernel> kernels;
  for (size_t term = 0; term < terms.size(); ++term) {
    const std::vector<double>& bias = terms[term].bias;
    sum.bias.resize(std::max(sum.bias.size(), bias.size()));
    for (size_t i = 0; i < bias.size(); ++i) sum.bias[i] += signs[term] * bias[i];
    kernels.push_back(terms[term].kernel);
  }
  const auto add_up = [kernels, signs](const Tensors& weights) {
    std::vector<double> values(kernels[0].size());
    for (size_t i = 0; i < kernels.size(); ++i) Accumulate(weights[i], kernels[i], signs[i], kernels[0], values);
    return values;
  };
  Derive(egraph, terms, "sum " + absl::StrJoin(signs, ","), add_up, sum);
  return sum;
}

std::optional<Kernel> KernelOfBoth(const LinearMap& inner, const LinearMap& outer) {
  const auto [groups, more] = std::minmax(inner.kernel.groups, outer.kernel.groups);
  const auto pads = [](const WindowAxis& axis) { return axis.pad_before != 0 || axis.pad_after != 0; };
  if (inner.result[0] != outer.shape[0] || inner.result[1] != outer.shape[1] || more % groups != 0) return std::nullopt;
  // The inner bias would reach the padding.
  if (!outer.kernel.IsPointwise() &&
      (!inner.kernel.IsPointwise() || (!inner.bias.empty() && std::ranges::any_of(outer.kernel.window, pads)))) {
    return std::nullopt;
  }
  const Kernel both = {inner.kernel.inputs, outer.kernel.outputs, groups,
                       (TakesAfterInner(inner, outer) ? inner : outer).kernel.window};
  const auto size = [&, groups = groups](int64_t inputs, int64_t outputs) {
    const int64_t of_group = inputs / groups;
    return static_cast<double>(of_group) * static_cast<double>(outputs) * static_cast<double>(both.taps());
  };
  const int64_t middle = outer.kernel.inputs;
  const double largest =
      std::max({size(both.inputs, both.outputs), size(both.inputs, middle), size(middle, both.outputs)});
  return largest <= kMostWeights ? std::optional(both) : std::nullopt;
}

std::optional<LinearMap> Composed(TensorEGraph& egraph, const LinearMap& inner, const LinearMap& outer) {
  LinearMap both = TakesAfterInner(inner, outer) ? inner : outer;
  both.x = inner.x;
  both.kernel = *KernelOfBoth(inner, outer);
  both.shape[1] = both.kernel.inputs;
  both.result[1] = both.kernel.outputs;
  both.bias = outer.bias;
  if (!inner.bias.empty()) {
    both.bias.resize(both.kernel.outputs);
    if (!AddResponse(egraph, outer.weight, outer.kernel.groups, outer.kernel.is_transposed, inner.bias, both.bias)) {
      return std::nullopt;
    }
  }
  const auto multiply = [first = inner.kernel, second = outer.kernel,
                         groups = both.kernel.groups](const Tensors& weights) -> absl::StatusOr<std::vector<double>> {
    ASSIGN_OR_RETURN(const Tensor product,
                     Multiplied(InGroups(weights[0], first, groups), InGroups(weights[1], second, groups)));
    return product.To<double>();
  };
  Derive(egraph, {inner, outer}, "composition", multiply, both);
  return both;
}

LinearMap OnChannels(TensorEGraph& egraph, LinearMap map, Id x, int64_t first, int64_t count) {
  const auto cut = [from = map.kernel, first, count](const Tensors& weights) {
    const int64_t step = from.is_transposed ? from.outputs : from.taps();
    const Ints strides = {from.is_transposed ? 1 : from.inputs * step, step, 1};
    return weights[0].Strided({from.outputs, count, from.taps()}, strides, first * step).To<double>();
  };
  const std::vector<LinearMap> whole = {map};
  map.x = x;
  map.shape[1] = map.kernel.inputs = count;
  Derive(egraph, whole, absl::StrCat("channels from ", first), cut, map);
  return map;
}

Shaped AddMap(TensorEGraph& egraph, Builder& add, const LinearMap& map) {
  const Kernel& kernel = map.kernel;
  const DataType type = egraph.data(map.x).type;
  const bool is_last = HasChannelsLast(map);
  const auto fits = [&](double value) { return std::abs(value) <= LargestFloat(type); };
  // ONNX Runtime cannot broadcast a weight on the left to an empty batch.
  if (!std::ranges::all_of(map.bias, fits) || (!map.is_conv && !is_last && map.shape[0].Lowest() < 1)) return {};
  Shaped weight = {map.weight, {kernel.outputs, kernel.inputs / kernel.groups}};
  if (kernel.is_transposed) std::swap(weight.shape[0], weight.shape[1]);
  if (kernel.is_transposed != is_last) weight = add("Transpose", {weight});
  const auto bias = [&](const Ints& dims) { return Shaped::Of(Tensor::From(type, dims, map.bias)); };
  if (map.is_conv) {
    for (const WindowAxis& axis : kernel.window) weight.shape.push_back(axis.kernel);
    return add("Conv", {{map.x, map.shape}, weight, map.bias.empty() ? Shaped() : bias({kernel.outputs})},
               AttributesOf(kernel));
  }
  const Shaped product = is_last ? add("MatMul", {{map.x, {map.shape[0], kernel.inputs}}, weight})
                                 : add("MatMul", {weight, {map.x, map.shape}});
  return map.bias.empty() ? product
                          : add("Add", {product, bias(is_last ? Ints{kernel.outputs} : Ints{kernel.outputs, 1})});
}

}  // namespace untwist::internal
