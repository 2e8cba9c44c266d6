// Resize, and Upsample, which is its form before opset 10.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

constexpr ListOperand kSizes = {"sizes"};

// What a node asks of each axis: a scale or a size.
struct Request {
  std::vector<float> scales;  // Empty if it gives sizes.
  Shape shape;                // Of the result.
};

std::string ResizeMode(const Node& node) { return node.GetOr<std::string>("mode", "nearest"); }

std::string TransformOf(const Call& call) {
  return call.node.GetOr<std::string>("coordinate_transformation_mode", call.opset >= 11 ? "half_pixel" : "asymmetric");
}

bool Stretches(const Node& node) { return node.GetOr<std::string>("keep_aspect_ratio_policy", "stretch") == "stretch"; }

// Whether each index of the result depends only on the sizes and the scale of its own axis.
bool IsPlainResize(const Call& call) {
  return TransformOf(call) != "tf_crop_and_resize" && Stretches(call.node) &&
         call.node.GetOr<int64_t>("antialias", 0) == 0;
}

// floor(size * scale). Unknown where ONNX Runtime, which multiplies in float32, may get another.
Dim Scaled(const Dim& size, float scale) {
  constexpr int64_t kDenominator = 256;
  if (scale == 1) return size;
  if (size.is_constant()) {
    const double exact = std::floor(static_cast<double>(size.constant()) * scale);
    const bool agreed = exact == std::floor(static_cast<float>(size.constant()) * scale) && exact < kHugeSize;
    return agreed ? Dim(static_cast<int64_t>(exact)) : Dim::Unknown();
  }
  for (int64_t denominator = 1; denominator <= kDenominator && scale < kDenominator; denominator *= 2) {
    const float numerator = scale * static_cast<float>(denominator);
    if (numerator == std::floor(numerator)) return FloorDiv(size * static_cast<int64_t>(numerator), denominator);
  }
  return Dim::Unknown();
}

std::optional<std::vector<float>> ScalesOf(const Call& call) {
  if (const auto* scales = call.node.Get<std::vector<float>>("scales")) return *scales;
  const Value* scales = call.input(call.opset >= 11 ? 2 : 1);
  if (scales == nullptr || !scales->tensor || scales->type != DataType::kFloat32) return std::nullopt;
  return scales->tensor->To<float>();
}

absl::StatusOr<Request> ReadRequest(const Call& call) {
  const Shape& input = *call.inputs[0]->shape;
  Ints listed = call.node.GetOr("axes", Ints());
  if (listed.empty()) listed = Iota(std::ssize(input));
  ASSIGN_OR_RETURN(const Ints axes, NormalizeAxes(listed, input.size()));
  Request request{{}, input};
  for (const int64_t axis : axes) request.shape[axis] = Dim::Unknown();
  if (const std::optional<Shape> sizes = kSizes.Dims(call); sizes && !sizes->empty()) {
    if (sizes->size() != axes.size())
      return Invalid("sizes ", ToString(*sizes), " does not fit ", axes.size(), " axes");
    for (size_t i = 0; i < axes.size() && Stretches(call.node); ++i) request.shape[axes[i]] = (*sizes)[i];
    return request;
  }
  const std::optional<std::vector<float>> scales = ScalesOf(call);
  // Runtimes differ on whether a region of interest changes the size.
  if (!scales || scales->empty() || TransformOf(call) == "tf_crop_and_resize") return request;
  if (scales->size() != axes.size()) return Invalid(scales->size(), " scales do not fit ", axes.size(), " axes");
  request.scales.assign(input.size(), 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    const float scale = request.scales[axes[i]] = (*scales)[i];
    if (!(scale > 0)) return Invalid("scale ", scale, " is not positive");
    request.shape[axes[i]] = Scaled(input[axes[i]], scale);
  }
  return request;
}

absl::StatusOr<Values> InferResized(const Call& call) {
  if (!call.inputs[0]->shape) return Moved(call, std::nullopt);
  ASSIGN_OR_RETURN(Request request, ReadRequest(call));
  return Moved(call, std::move(request.shape));
}

// For each of `count` indices of the result, where it lies on the input's axis of `size`, computed in T. A `scale` of 0
// stands for count / size.
template <typename T>
absl::StatusOr<std::vector<double>> Coordinates(const std::string& transform, int64_t size, int64_t count, T scale,
                                                bool clamps = true) {
  const auto from = static_cast<T>(size);
  const auto to = static_cast<T>(count);
  const bool rounded = scale != 0 && static_cast<double>(size) * scale != static_cast<double>(count);
  if (scale == 0) scale = to / from;
  std::vector<double> coordinates;
  for (int64_t index = 0; index < count; ++index) {
    const auto i = static_cast<T>(index);
    T x = (i + T{0.5}) / scale - T{0.5};
    if (transform == "asymmetric") {
      x = i / scale;
    } else if (transform == "tf_half_pixel_for_nn") {
      x = (i + T{0.5}) / scale;
    } else if (transform == "align_corners" && !rounded) {
      x = count == 1 ? 0 : i * (from - 1) / (to - 1);
    } else if (transform == "pytorch_half_pixel") {
      if (count == 1) x = 0;
    } else if (transform != "half_pixel" && (transform != "half_pixel_symmetric" || rounded)) {
      return Unsupported("coordinate_transformation_mode ", Quoted(transform), " with these sizes");
    }
    coordinates.push_back(clamps ? std::clamp<double>(x, 0, static_cast<double>(size - 1)) : x);
  }
  // ONNX Runtime may copy an axis that keeps its size, whatever the coordinates say.
  for (int64_t i = 0; i < count && size == count; ++i) {
    if (coordinates[i] != static_cast<double>(i)) return Unsupported("runtimes differ on an axis that keeps its size");
  }
  return coordinates;
}

absl::StatusOr<Ints> Nearest(const Call& call, const std::vector<double>& coordinates) {
  const auto mode = call.node.GetOr<std::string>("nearest_mode", call.opset >= 11 ? "round_prefer_floor" : "floor");
  const bool up = mode == "ceil" || mode == "round_prefer_floor";
  const bool rounds = mode == "round_prefer_floor" || mode == "round_prefer_ceil";
  if (!up && !rounds && mode != "floor") return Unsupported("nearest_mode ", Quoted(mode));
  const double half = rounds ? 0.5 : 0;
  Ints indices;
  for (const double x : coordinates) indices.push_back(std::llround(up ? std::ceil(x - half) : std::floor(x + half)));
  return indices;
}

absl::StatusOr<Tensor> ResizeNearest(const Call& call, const Tensor& input, int axis, int64_t count, float scale) {
  const int64_t size = input.dims()[axis];
  if (call.opset < 11 && count < size) return Unsupported("runtimes differ on shrinking before opset 11");
  ASSIGN_OR_RETURN(const auto coarse, Coordinates<float>(TransformOf(call), size, count, scale));
  ASSIGN_OR_RETURN(const auto fine, Coordinates<double>(TransformOf(call), size, count, scale));
  std::vector<Ints> maps = IdentityMaps(input.dims());
  ASSIGN_OR_RETURN(maps[axis], Nearest(call, coarse));
  if (maps[axis] != *Nearest(call, fine)) return Unsupported("the nearest element depends on rounding");
  return TakeAlongAxes(input, maps);
}

// The elements that are mixed into the one at `x`, on an axis of `size`, each with its weight.
std::vector<std::pair<int64_t, double>> Neighbours(const Node& node, double x, int64_t size) {
  const bool is_cubic = ResizeMode(node) == "cubic";
  const double a = node.GetOr("cubic_coeff_a", -0.75F);
  const auto below = static_cast<int64_t>(std::floor(x));
  std::vector<std::pair<int64_t, double>> neighbours;
  double total = 0;
  for (int64_t i = below - (is_cubic ? 1 : 0); i <= below + (is_cubic ? 2 : 1); ++i) {
    if (is_cubic && (i < 0 || i >= size) && node.GetOr<int64_t>("exclude_outside", 0) != 0) continue;
    const double d = std::abs(x - static_cast<double>(i));
    const double weight = is_cubic ? CubicWeight(d, a) : 1 - d;
    neighbours.emplace_back(std::clamp<int64_t>(i, 0, size - 1), weight);
    total += weight;
  }
  for (auto& [index, weight] : neighbours) weight /= total;
  return neighbours;
}

absl::StatusOr<Tensor> Interpolate(const Call& call, const Tensor& input, int axis, int64_t count, float scale) {
  if (!IsFloat(input.type())) return Unsupported("cannot interpolate ", NameOf(input.type()));
  const int64_t size = input.dims()[axis];
  const bool is_cubic = ResizeMode(call.node) == "cubic";
  if (is_cubic && (call.opset < 11 || (count == 1 && size > 1))) return Unsupported("runtimes differ on this cubic");
  ASSIGN_OR_RETURN(const auto coordinates, Coordinates<double>(TransformOf(call), size, count, scale, !is_cubic));
  const std::vector<double> values = input.To<double>();
  if (!AllFinite(values)) {
    return Unsupported("runtimes differ on how far NaN and infinity spread");
  }
  if (count == size) return input;
  Ints dims = input.dims();
  dims[axis] = count;
  const int64_t inner = CountBetween(dims, axis + 1, dims.size());
  const int64_t outer = CountBetween(dims, 0, axis);
  std::vector<double> result(*CountElements(dims));
  for (int64_t to = 0; to < count; ++to) {
    for (const auto& [from, weight] : Neighbours(call.node, coordinates[to], size)) {
      for (int64_t i = 0; i < outer; ++i) {
        for (int64_t j = 0; j < inner; ++j)
          result[(i * count + to) * inner + j] += weight * values[(i * size + from) * inner + j];
      }
    }
  }
  return Tensor::From(input.type(), std::move(dims), result);
}

absl::StatusOr<Tensors> EvaluateResize(const Call& call, const Values& outputs) {
  const std::string mode = ResizeMode(call.node);
  if (!IsPlainResize(call) || (mode != "nearest" && mode != "linear" && mode != "cubic"))
    return Unsupported("this kind of interpolation");
  Tensor tensor = *call.inputs[0]->tensor;
  if (tensor.size() == 0) return Invalid("cannot enlarge an empty tensor");
  ASSIGN_OR_RETURN(const Request request, ReadRequest(call));
  const Ints dims = StaticDims(outputs[0]);
  // Shrinking first keeps every step as small as the input or the result.
  Ints axes = Iota(tensor.rank());
  std::stable_partition(axes.begin(), axes.end(), [&](int64_t axis) { return dims[axis] < tensor.dims()[axis]; });
  const auto resize = mode == "nearest" ? ResizeNearest : Interpolate;
  for (const int64_t axis : axes) {
    const float scale = request.scales.empty() ? 0 : request.scales[axis];
    ASSIGN_OR_RETURN(tensor, resize(call, tensor, static_cast<int>(axis), dims[axis], scale));
  }
  return Tensors{tensor};
}

// Every axis is whole. Where the node gives scales, each axis has the bits of its scale as a parameter.
enum ResizeRole { kAnyOrder = 1, kHeight, kWidth };

float ScaleOf(const Axis& axis) { return std::bit_cast<float>(static_cast<int32_t>(axis.parameters[0].constant())); }

bool IsResized(const Axis& axis) {
  return axis.parameters.empty() ? axis.sizes[0] != axis.sizes[1] : ScaleOf(axis) != 1;
}

// The first of the two axes along which ONNX Runtime interpolates linearly: that of NCHW if it can, else of NHWC.
std::optional<int> HeightAxis(const Axes& axes) {
  if (axes.size() != 4 || IsResized(axes[0])) return std::nullopt;
  if (!IsResized(axes[1])) return 2;
  return IsResized(axes[3]) ? std::nullopt : std::optional(1);
}

std::optional<Signature> DescribeResize(const Call& call, const Values& outputs) {
  const absl::StatusOr<Request> request = ReadRequest(call);
  if (!IsPlainResize(call) || !request.ok() || request->shape != outputs[0].shape || request->shape.empty()) return {};
  Signature signature{Stripped(call.node, {"axes"}), {0}};
  for (size_t i = 0; i < request->shape.size(); ++i) {
    Axis& axis = signature.axes.emplace_back();
    axis = {Axis::Kind::kWhole, kAnyOrder, {(*call.inputs[0]->shape)[i], request->shape[i]}};
    if (!request->scales.empty()) axis.parameters = {std::bit_cast<int32_t>(request->scales[i])};
  }
  if (ResizeMode(call.node) == "nearest") return signature;
  const std::optional<int> height = HeightAxis(signature.axes);
  if (ResizeMode(call.node) != "linear" || !IsFloat(outputs[0].type) || !height) return std::nullopt;
  signature.axes[*height].role = kHeight;
  signature.axes[*height + 1].role = kWidth;
  return signature;
}

std::vector<Spelling> SpellResize(const Signature& signature, int64_t opset) {
  const Axes& axes = signature.axes;
  if (BoundAxes(axes).size() != axes.size()) return {};
  if (ResizeMode(signature.node) == "linear") {
    const std::optional<int> height = HeightAxis(axes);
    if (!height || axes[*height].role != kHeight || axes[*height + 1].role != kWidth) return {};
  }
  Spelling spelling = SpellPorts(signature);
  // In opsets 11 and 12, the operands that are not used are empty and cannot be left out.
  const Spelling::Operand unused =
      opset < 13 ? Spelling::Operand(Tensor::FromBytes(DataType::kFloat32, {0}, "")) : std::monostate();
  if (opset >= 11) spelling.operands.push_back(unused);
  if (axes[0].parameters.empty()) {
    spelling.operands.push_back(unused);
    kSizes.Spell(spelling.shapes[1], opset, spelling);
    return Only(std::move(spelling));
  }
  std::vector<float> scales;
  for (const Axis& axis : axes) scales.push_back(ScaleOf(axis));
  spelling.operands.emplace_back(Tensor::From(DataType::kFloat32, {std::ssize(scales)}, scales));
  return Only(std::move(spelling));
}

}  // namespace

absl::Span<const Op> ResizeOps() {
  static constexpr Op kOps[] = {
      {"Resize", InferResized, EvaluateResize, DescribeResize, SpellResize},
      {"Upsample", InferResized, EvaluateResize},
  };
  return kOps;
}

}  // namespace untwist::internal
