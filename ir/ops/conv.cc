// Conv, its quantized and deformable forms, and ConvTranspose.
#include <algorithm>
#include <utility>

#include "ir/ops/apply.h"
#include "ir/ops/integer_products.h"
#include "ir/ops/matrix.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"
#include "ir/ops/window.h"

namespace untwist::internal {
namespace {

constexpr int64_t kPositionsAtOnce = 1024;

// The operands of a convolution, of one rank.
struct Convolution {
  Shape x, weights;
  int64_t groups;
  Window window;
};

// Nothing if the rank is unknown. Input `weights` is the kernel.
absl::StatusOr<std::optional<Convolution>> ReadConvolution(const Call& call, int weights) {
  RETURN_IF_ERROR(CheckWindow(call.node));
  const auto groups = call.node.GetOr<int64_t>("group", 1);
  if (groups < 1) return Invalid("group is ", groups);
  const std::optional<Shape>& ranked = call.inputs[call.inputs[0]->shape ? 0 : weights]->shape;
  if (!ranked) return std::optional<Convolution>();
  if (ranked->size() < 3) return Invalid("shape ", ToString(*ranked), " has no spatial axis");
  ASSIGN_OR_RETURN(Shape x, ShapeOfRank(call, 0, ranked->size()));
  ASSIGN_OR_RETURN(Shape w, ShapeOfRank(call, weights, ranked->size()));
  ASSIGN_OR_RETURN(Window window, WindowOf(call.node, Spatial(w)));
  if (Differ(x[1], call.node.op == "ConvTranspose" ? w[0] : w[1] * groups)) {
    return Invalid("weights of shape ", ToString(w), " do not fit the channels of ", ToString(x));
  }
  return std::optional(Convolution{std::move(x), std::move(w), groups, std::move(window)});
}

absl::StatusOr<Values> InferForward(const Call& call, int weights, DataType type) {
  ASSIGN_OR_RETURN(const std::optional<Convolution> conv, ReadConvolution(call, weights));
  if (!conv) return Values{{type}};
  Shape shape = {conv->x[0], conv->weights[0]};
  for (const WindowAxis& axis : conv->window) shape.push_back(CountPositions(call.node, axis, conv->x[shape.size()]));
  return Values{{type, std::move(shape)}};
}

absl::StatusOr<Values> InferConv(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs));
  return InferForward(call, 1, type);
}

absl::StatusOr<Values> InferConvInteger(const Call& call) { return InferForward(call, 1, DataType::kInt32); }

absl::StatusOr<Values> InferQLinearConv(const Call& call) { return InferForward(call, 3, call.inputs[7]->type); }

absl::StatusOr<Values> InferDeformConv(const Call& call) { return InferForward(call, 1, call.inputs[0]->type); }

// A GridSample reads what each tap sees, and a Conv of one position mixes that.
absl::StatusOr<Tensors> EvaluateDeformConv(const Call& call, const Values& outputs) {
  RETURN_IF_ERROR(RequireFloats(call));
  ASSIGN_OR_RETURN(const std::optional<Convolution> conv, ReadConvolution(call, 1));
  const Ints dims = StaticDims(outputs[0]);
  const Ints positions = Spatial(dims);
  const Ints kernel = Spatial(TensorAt(call, 1).dims());
  Ints image = TensorAt(call, 0).dims();
  const int64_t channels = image[1];
  const int64_t rank = std::ssize(kernel);
  const int64_t taps = *CountElements(kernel);
  const int64_t points = *CountElements(positions);
  const auto groups = call.node.GetOr<int64_t>("offset_group", 1);
  const Dim samples = Dim(dims[0]) * groups * taps * points;
  if (groups < 1 || channels == 0 || channels % groups != 0 || taps == 0 ||
      samples * rank != TensorAt(call, 2).size() || (call.input(4) != nullptr && samples != TensorAt(call, 4).size())) {
    return Invalid("the offsets or the mask do not fit");
  }
  const std::vector<double> offsets = TensorAt(call, 2).To<double>();
  const Ints tap_strides = StridesOf(kernel);
  const Ints point_strides = StridesOf(positions);
  std::vector<double> grid;
  for (int64_t i = 0; i < samples.constant(); ++i) {
    for (int64_t axis = rank - 1; axis >= 0; --axis) {
      const WindowAxis& along = conv->window[axis];
      const int64_t index = i % points / point_strides[axis] % positions[axis] * along.stride - along.pad_before +
                            i / points % taps / tap_strides[axis] % kernel[axis] * along.dilation;
      const double place = static_cast<double>(index) + offsets[(i / points * rank + axis) * points + i % points];
      grid.push_back((2 * place + 1) / static_cast<double>(image[axis + 2]) - 1);
    }
  }
  image[0] *= groups;
  image[1] /= groups;
  Ints grid_dims(rank + 2, 1);
  grid_dims[0] = image[0];
  grid_dims[1] = taps * points;
  grid_dims.back() = rank;
  ASSIGN_OR_RETURN(Tensor seen, Apply("GridSample", {Float64At(call, 0).Reshaped(image),
                                                     Tensor::From(DataType::kFloat64, grid_dims, grid)}));
  if (call.input(4) != nullptr) {
    ASSIGN_OR_RETURN(seen, Apply("Mul", {seen.Reshaped({image[0], image[1], taps * points}),
                                         Float64At(call, 4).Reshaped({image[0], 1, taps * points})}));
  }
  Tensors operands = {seen.Reshaped({dims[0], channels * taps, points}),
                      Float64At(call, 1).Reshaped({dims[1], conv->weights[1].constant() * taps, 1})};
  if (call.input(3) != nullptr) operands.push_back(Float64At(call, 3));
  ASSIGN_OR_RETURN(const Tensor result, Apply("Conv", operands, {{"group", conv->groups}}));
  return Tensors{Converted(result, outputs[0].type).Reshaped(dims)};
}

// The spatial sizes of a ConvTranspose's result, before the pads are taken off.
absl::StatusOr<Shape> UnpaddedSizes(const Node& node, const Convolution& conv) {
  ASSIGN_OR_RETURN(const Ints extra, PerAxis(node, "output_padding", conv.window.size(), 0));
  Shape sizes;
  for (size_t i = 0; i < extra.size(); ++i) {
    sizes.push_back((conv.x[i + 2] - 1) * conv.window[i].stride + conv.window[i].Reach() + extra[i]);
  }
  return sizes;
}

absl::StatusOr<Values> InferConvTranspose(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs));
  ASSIGN_OR_RETURN(const std::optional<Convolution> conv, ReadConvolution(call, 1));
  if (!conv) return Values{{type}};
  ASSIGN_OR_RETURN(const Shape unpadded, UnpaddedSizes(call.node, *conv));
  const Ints given = call.node.GetOr("output_shape", Ints{});
  Shape shape = {conv->x[0], conv->weights[1] * conv->groups};
  for (size_t i = 0; i < unpadded.size(); ++i) {
    const WindowAxis& axis = conv->window[i];
    Dim size = unpadded[i] - axis.pad_before - axis.pad_after;
    if (!given.empty()) {
      size = given.size() == unpadded.size() ? Dim(given[i]) : Dim::Unknown();
    } else if (PadsAutomatically(call.node)) {
      // ONNX Runtime never grows the result to this size.
      const Dim same = conv->x[i + 2] * axis.stride;
      size = AtMost(same, unpadded[i]) ? same : Dim::Unknown();
    }
    shape.push_back(size.Highest() < 0 ? Dim::Unknown() : size);
  }
  return Values{{type, std::move(shape)}};
}

// A convolution as one matrix product for each image and group.
struct ConvPlan {
  Ints dims;  // Of the result.
  int64_t groups;
  int64_t in_channels, out_channels;       // Of one group.
  int64_t in_size, out_size, kernel_size;  // Of one channel.
  Ints taps;
};

absl::StatusOr<ConvPlan> PlanOf(const Call& call, const Convolution& conv, const Value& output) {
  constexpr int64_t kMostColumnElements = int64_t{1} << 30;
  RETURN_IF_ERROR(RequireFloats(call));
  const Ints x = *ToInts(conv.x);
  const Ints y = StaticDims(output);
  if (CountElements(x) == 0 || CountElements(y) == 0 || TensorAt(call, 1).size() == 0) return UndefinedResult();
  if (x[1] % conv.groups != 0 || y[1] % conv.groups != 0) return Unsupported("the groups differ in size");
  if (call.input(2) != nullptr && call.inputs[2]->shape != Shape{y[1]}) return Unsupported("the bias does not fit");
  ConvPlan plan{y,
                conv.groups,
                x[1] / conv.groups,
                y[1] / conv.groups,
                *CountElements(Spatial(x)),
                *CountElements(Spatial(y)),
                *CountElements(Spatial(TensorAt(call, 1).dims()))};
  const bool transposed = call.node.op == "ConvTranspose";
  ASSIGN_OR_RETURN(plan.taps, TapsOf(conv.window, Spatial(transposed ? y : x), Spatial(transposed ? x : y)));
  if (transposed && plan.out_channels > kMostColumnElements / std::ssize(plan.taps)) {
    return Unsupported("the convolution is too large");
  }
  return plan;
}

template <typename T>
Tensor WithBias(const Call& call, const ConvPlan& plan, std::vector<T> y) {
  if (call.input(2) != nullptr) {
    const std::vector<T> bias = TensorAt(call, 2).To<T>();
    for (size_t i = 0; i < y.size(); ++i) y[i] += bias[i / plan.out_size % bias.size()];
  }
  return Tensor::From(call.inputs[0]->type, plan.dims, y);
}

// Gathers each window into a column, and multiplies the weights by those, a strip of positions at a time.
template <typename T>
Tensor Convolve(const Call& call, const ConvPlan& plan) {
  const std::vector<T> x = TensorAt(call, 0).To<T>();
  const std::vector<T> weights = TensorAt(call, 1).To<T>();
  const int64_t inner = plan.in_channels * plan.kernel_size;
  std::vector<T> y(*CountElements(plan.dims));
  const int64_t strip = std::min(plan.out_size, kPositionsAtOnce);
  std::vector<T> columns(inner * strip);
  std::vector<T> product(plan.out_channels * strip);
  for (int64_t part = 0; part < plan.dims[0] * plan.groups; ++part) {
    for (int64_t first = 0; first < plan.out_size; first += strip) {
      const int64_t count = std::min(strip, plan.out_size - first);
      for (int64_t row = 0; row < inner; ++row) {
        const T* image = &x[(part * plan.in_channels + row / plan.kernel_size) * plan.in_size];
        const int64_t* taps = &plan.taps[row % plan.kernel_size * plan.out_size + first];
        std::transform(taps, taps + count, &columns[row * count],
                       [image](int64_t tap) { return tap >= 0 ? image[tap] : 0; });
      }
      MultiplyMatrices(&weights[part % plan.groups * plan.out_channels * inner], columns.data(), plan.out_channels,
                       inner, count, product.data());
      for (int64_t channel = 0; channel < plan.out_channels; ++channel) {
        std::copy_n(&product[channel * count], count, &y[(part * plan.out_channels + channel) * plan.out_size + first]);
      }
    }
  }
  return WithBias(call, plan, std::move(y));
}

// Multiplies the input by the weights into columns, and adds each onto its window.
template <typename T>
Tensor ConvolveTransposed(const Call& call, const ConvPlan& plan) {
  const std::vector<T> x = TensorAt(call, 0).To<T>();
  const int64_t rows = plan.out_channels * plan.kernel_size;
  const std::vector<T> weights =
      ToLanes(TensorAt(call, 1).Reshaped({plan.groups, plan.in_channels, rows}), {1}).To<T>();
  std::vector<T> y(*CountElements(plan.dims));
  std::vector<T> columns(rows * plan.in_size);
  for (int64_t part = 0; part < plan.dims[0] * plan.groups; ++part) {
    MultiplyMatrices(&weights[part % plan.groups * rows * plan.in_channels], &x[part * plan.in_channels * plan.in_size],
                     rows, plan.in_channels, plan.in_size, columns.data());
    const T* column = columns.data();
    for (int64_t channel = 0; channel < plan.out_channels; ++channel) {
      T* image = &y[(part * plan.out_channels + channel) * plan.out_size];
      for (const int64_t tap : plan.taps) {
        if (tap >= 0) image[tap] += *column;
        ++column;
      }
    }
  }
  return WithBias(call, plan, std::move(y));
}

absl::StatusOr<Tensors> EvaluateConv(const Call& call, const Values& outputs) {
  ASSIGN_OR_RETURN(std::optional<Convolution> conv, ReadConvolution(call, 1));
  ASSIGN_OR_RETURN(conv->window, WithPads(call.node, conv->window, Spatial(TensorAt(call, 0).dims()),
                                          Spatial(StaticDims(outputs[0]))));
  ASSIGN_OR_RETURN(const ConvPlan plan, PlanOf(call, *conv, outputs[0]));
  return Tensors{outputs[0].type == DataType::kFloat64 ? Convolve<double>(call, plan) : Convolve<float>(call, plan)};
}

absl::StatusOr<Tensors> EvaluateConvTranspose(const Call& call, const Values& outputs) {
  ASSIGN_OR_RETURN(std::optional<Convolution> conv, ReadConvolution(call, 1));
  ASSIGN_OR_RETURN(const Shape unpadded, UnpaddedSizes(call.node, *conv));
  const bool pads_follow = PadsAutomatically(call.node) || !call.node.GetOr("output_shape", Ints{}).empty();
  for (size_t i = 0; pads_follow && i < unpadded.size(); ++i) {
    const Dim total = unpadded[i] - (*outputs[0].shape)[i + 2];
    // Opset 11 changed the side that gets the odd pad.
    if (!total.is_constant() || total.constant() < 0 || (call.opset < 11 && total.constant() % 2 == 1) ||
        !SharePadding(call.node, total.constant(), conv->window[i])) {
      return UndefinedResult();
    }
  }
  ASSIGN_OR_RETURN(const ConvPlan plan, PlanOf(call, *conv, outputs[0]));
  const auto convolve = outputs[0].type == DataType::kFloat64 ? ConvolveTransposed<double> : ConvolveTransposed<float>;
  return Tensors{convolve(call, plan)};
}

constexpr Op kConvOps[] = {
    {"Conv", InferConv, EvaluateConv},
    {"ConvTranspose", InferConvTranspose, EvaluateConvTranspose},
    {"DeformConv", InferDeformConv, EvaluateDeformConv},
    {"ConvInteger", InferConvInteger, EvaluateIntegerProduct},
    {"QLinearConv", InferQLinearConv, EvaluateQLinearProduct},
};

}  // namespace

absl::Span<const Op> ConvOps() { return kConvOps; }

}  // namespace untwist::internal
