// Operators that sample, crop or reassemble images, and those on regions of them.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/strip.h"
#include "ir/ops/moving.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"
#include "ir/ops/window.h"

namespace untwist::internal {
namespace {

// The elements that are mixed into one sample, each with its weight.
using Taps = std::vector<std::pair<int64_t, double>>;

// The taps over the axes of `outer` and one more, which has `size`.
Taps Combined(const Taps& outer, const Taps& inner, int64_t size) {
  Taps taps;
  for (const auto& [row, row_weight] : outer) {
    for (const auto& [index, weight] : inner) taps.emplace_back(row * size + index, row_weight * weight);
  }
  return taps;
}

double Mixed(const Taps& taps, const std::vector<double>& values, int64_t offset) {
  double sum = 0;
  for (const auto& [index, weight] : taps) sum += weight * values[offset + index];
  return sum;
}

// Runtimes differ on how far NaN and infinity spread.
absl::StatusOr<std::vector<double>> FiniteValues(const Tensor& tensor) {
  if (!IsFloat(tensor.type())) return UnsupportedType(tensor.type());
  std::vector<double> values = tensor.To<double>();
  if (values.empty() || !AllFinite(values)) return UndefinedResult();
  return values;
}

absl::StatusOr<Values> InferGridSample(const Call& call) {
  const DataType type = call.inputs[0]->type;
  const std::optional<Shape>& ranked = call.inputs[call.inputs[0]->shape ? 0 : 1]->shape;
  if (!ranked) return Values{{type}};
  if (ranked->size() < 3) return Invalid("shape ", ToString(*ranked), " has no spatial axis");
  ASSIGN_OR_RETURN(Shape shape, ShapeOfRank(call, 0, ranked->size()));
  ASSIGN_OR_RETURN(const Shape grid, ShapeOfRank(call, 1, ranked->size()));
  for (size_t i = 2; i < shape.size(); ++i) shape[i] = grid[i - 1];
  return Values{{type, std::move(shape)}};
}

// How a GridSample reads one axis.
struct GridAxis {
  std::string mode;
  std::string padding;
  bool aligns_corners;
  int64_t size;

  template <typename T>
  T Place(T coordinate) const {
    const auto length = static_cast<T>(size);
    return aligns_corners ? (coordinate + 1) / 2 * (length - 1) : ((coordinate + 1) * length - 1) / 2;
  }

  // The index that is read for `index`, or -1 for a zero.
  int64_t Padded(int64_t index) const {
    if (padding == "zeros") return index >= 0 && index < size ? index : -1;
    if (padding == "border" || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
    const int64_t period = 2 * (aligns_corners ? size - 1 : size);
    const int64_t phase = (index % period + period) % period;
    return phase < size ? phase : period - phase - (aligns_corners ? 0 : 1);
  }

  // Nothing where runtimes differ.
  std::optional<Taps> TapsAt(double coordinate) const {
    constexpr double kFarthest = 1e6;
    constexpr double kCubic = -0.75;
    const double x = Place(coordinate);
    const bool is_cubic = mode.ends_with("cubic");
    if (std::abs(x) > kFarthest || (is_cubic && padding == "border" && std::abs(coordinate) > 1)) return std::nullopt;
    Taps taps;
    if (mode == "nearest") {
      const bool is_reflected_tie = padding == "reflection" && std::abs(coordinate) > 1 && x - std::floor(x) == 0.5;
      if (std::nearbyint(x) != std::nearbyint(Place(static_cast<float>(coordinate))) || is_reflected_tie)
        return std::nullopt;
      taps.emplace_back(std::llrint(x), 1);
    } else {
      const auto below = static_cast<int64_t>(std::floor(x));
      for (int64_t i = below - (is_cubic ? 1 : 0); i <= below + (is_cubic ? 2 : 1); ++i) {
        const double d = std::abs(x - static_cast<double>(i));
        taps.emplace_back(i, is_cubic ? CubicWeight(d, kCubic) : 1 - d);
      }
    }
    for (auto& [index, weight] : taps) index = Padded(index);
    std::erase_if(taps, [](const auto& tap) { return tap.first < 0; });
    return taps;
  }
};

absl::StatusOr<Tensors> EvaluateGridSample(const Call& call, const Values& outputs) {
  constexpr size_t kMostAxes = 5;
  const Ints sizes = Spatial(TensorAt(call, 0).dims());
  const Ints dims = StaticDims(outputs[0]);
  ASSIGN_OR_RETURN(const std::vector<double> values, FiniteValues(TensorAt(call, 0)));
  ASSIGN_OR_RETURN(const std::vector<double> grid, FiniteValues(TensorAt(call, 1)));
  GridAxis axis = {call.node.GetOr<std::string>("mode", "linear"),
                   call.node.GetOr<std::string>("padding_mode", "zeros"),
                   call.node.GetOr<int64_t>("align_corners", 0) != 0};
  const absl::string_view mode = absl::StripPrefix(axis.mode, "bi");
  if ((mode != "linear" && mode != "cubic" && axis.mode != "nearest") || sizes.size() > kMostAxes ||
      (axis.padding != "zeros" && axis.padding != "border" && axis.padding != "reflection")) {
    return Unsupported("this kind of sampling");
  }
  const Ints& grid_dims = TensorAt(call, 1).dims();
  if (grid_dims[0] != dims[0] || grid_dims.back() != std::ssize(sizes)) return Invalid("the grid does not fit");
  const int64_t points = *CountElements(Spatial(dims));
  const int64_t area = *CountElements(sizes);
  std::vector<double> result(*CountElements(dims));
  for (int64_t point = 0; point < dims[0] * points; ++point) {
    Taps taps = {{0, 1}};
    for (size_t i = 0; i < sizes.size(); ++i) {
      axis.size = sizes[i];
      const std::optional<Taps> along = axis.TapsAt(grid[(point + 1) * sizes.size() - 1 - i]);
      if (!along) return UndefinedResult();
      taps = Combined(taps, *along, sizes[i]);
    }
    for (int64_t channel = 0; channel < dims[1]; ++channel) {
      const int64_t image = point / points * dims[1] + channel;
      result[image * points + point % points] = Mixed(taps, values, image * area);
    }
  }
  return Tensors{Tensor::From(outputs[0].type, dims, result)};
}

// The lowest and the highest coordinate along each of the two axes.
using Region = std::array<std::pair<float, float>, 2>;

Region RegionOf(const float* box, bool is_centred) {
  Region region;
  for (int i = 0; i < 2; ++i) {
    region[i] = is_centred ? std::pair(box[i] - box[i + 2] / 2, box[i] + box[i + 2] / 2)
                           : std::pair(std::min(box[i], box[i + 2]), std::max(box[i], box[i + 2]));
  }
  return region;
}

// The area of the intersection, over that of the union.
float Overlap(const Region& a, const Region& b) {
  const auto area = [](const Region& r) { return (r[0].second - r[0].first) * (r[1].second - r[1].first); };
  Region both;
  for (int i = 0; i < 2; ++i) {
    both[i] = {std::max(a[i].first, b[i].first), std::min(a[i].second, b[i].second)};
    if (both[i].first >= both[i].second) return 0;
  }
  return area(both) / (area(a) + area(b) - area(both));
}

// The batch, class and index of each box that is kept, if all inputs are constant and fit each other.
std::optional<Ints> KeptBoxes(const Call& call) {
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Value* input = call.input(i);
    if (input == nullptr) continue;
    if (!input->tensor || (i < 2 ? input->tensor->rank() != 3 : input->tensor->size() != 1)) return std::nullopt;
    if (i == 2 ? input->type != DataType::kInt64 : input->type != DataType::kFloat32) return std::nullopt;
    if (HasNan(input->tensor->To<double>())) return std::nullopt;
  }
  const Ints& dims = TensorAt(call, 1).dims();
  if (TensorAt(call, 0).dims() != Ints{dims[0], dims[2], 4} || *CountElements(dims) == 0) return std::nullopt;
  const std::vector<float> boxes = TensorAt(call, 0).To<float>();
  const std::vector<float> scores = TensorAt(call, 1).To<float>();
  const int64_t most = call.input(2) != nullptr ? *ScalarOf(*call.inputs[2]) : 0;
  const float most_overlap = call.input(3) != nullptr ? TensorAt(call, 3).To<float>()[0] : 0;
  const bool is_centred = call.node.GetOr<int64_t>("center_point_box", 0) != 0;
  Ints selected;
  for (int64_t row = 0; row < dims[0] * dims[1]; ++row) {
    const float* score = &scores[row * dims[2]];
    Ints order = Iota(dims[2]);
    if (call.input(4) != nullptr)
      std::erase_if(order, [&, least = TensorAt(call, 4).To<float>()[0]](int64_t box) { return score[box] <= least; });
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return score[a] > score[b]; });
    std::vector<Region> kept;
    for (const int64_t box : order) {
      if (std::ssize(kept) >= most) break;
      const Region region = RegionOf(&boxes[(row / dims[1] * dims[2] + box) * 4], is_centred);
      if (std::ranges::any_of(kept, [&](const Region& other) { return Overlap(region, other) > most_overlap; }))
        continue;
      kept.push_back(region);
      selected.insert(selected.end(), {row / dims[1], row % dims[1], box});
    }
  }
  return selected;
}

absl::StatusOr<Values> InferNonMaxSuppression(const Call& call) {
  const std::optional<Ints> kept = KeptBoxes(call);
  return Values{{DataType::kInt64, Shape{kept ? Dim(std::ssize(*kept) / 3) : Dim::Unknown(), 3}}};
}

absl::StatusOr<Tensors> EvaluateNonMaxSuppression(const Call& call, const Values& outputs) {
  return Tensors{Tensor::FromInts(*KeptBoxes(call)).Reshaped(StaticDims(outputs[0]))};
}

absl::StatusOr<Values> InferRoiAlign(const Call& call) {
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 4));
  ASSIGN_OR_RETURN(const Shape regions, ShapeOfRank(call, 1, 2));
  return Values{{call.inputs[0]->type, Shape{regions[0], x[1], call.node.GetOr<int64_t>("output_height", 1),
                                             call.node.GetOr<int64_t>("output_width", 1)}}};
}

// For each of `count` bins from `start` to `end` on an axis of `size`, the taps that average it.
absl::StatusOr<std::vector<Taps>> AveragedBins(const Call& call, double start, double end, int64_t count,
                                               int64_t size) {
  constexpr double kMostSamples = 1024;
  const bool is_centred =
      call.opset >= 16 && call.node.GetOr<std::string>("coordinate_transformation_mode", "half_pixel") == "half_pixel";
  const float scale = call.node.GetOr("spatial_scale", 1.0F);
  const auto place = [&](double x) { return static_cast<float>(x) * scale - (is_centred ? 0.5F : 0.0F); };
  const float length = is_centred ? place(end) - place(start) : std::max(place(end) - place(start), 1.0F);
  const double bin = length / static_cast<float>(count);
  const auto ratio = call.node.GetOr<int64_t>("sampling_ratio", 0);
  const double samples = ratio > 0 ? static_cast<double>(ratio) : std::ceil(bin);
  if (!(samples <= kMostSamples) || !std::isfinite(bin)) return Unsupported("a bin has too many samples");
  std::vector<Taps> bins(count);
  for (int64_t i = 0; i < count; ++i) {
    for (int sample = 0; sample < samples; ++sample) {
      const double x = place(start) + (static_cast<double>(i) + (sample + 0.5) / samples) * bin;
      if (x < -1 || x > static_cast<double>(size)) continue;
      const double inside = std::clamp<double>(x, 0, static_cast<double>(size - 1));
      const auto below = static_cast<int64_t>(inside);
      const double part = inside - static_cast<double>(below);
      bins[i].insert(bins[i].end(), {{below, (1 - part) / samples}, {std::min(below + 1, size - 1), part / samples}});
    }
  }
  return bins;
}

// For each such bin, the elements of which a MaxRoiPool takes the largest.
absl::StatusOr<std::vector<Taps>> PooledBins(const Call& call, double start, double end, int64_t count, int64_t size) {
  const auto place = [&](double x) {
    return std::round(static_cast<float>(x) * call.node.GetOr("spatial_scale", 1.0F));
  };
  const float bin = std::max(place(end) - place(start) + 1, 1.0F) / static_cast<float>(count);
  if (!std::isfinite(bin) || !std::isfinite(place(start))) return UndefinedResult();
  const auto index = [&](float x) {
    return static_cast<int64_t>(std::clamp(x + place(start), 0.0F, static_cast<float>(size)));
  };
  std::vector<Taps> bins(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t last = std::min(size, index(std::ceil(static_cast<float>(i + 1) * bin)));
    for (int64_t at = index(std::floor(static_cast<float>(i) * bin)); at < last; ++at) bins[i].emplace_back(at, 1);
  }
  return bins;
}

double Largest(const Taps& taps, const std::vector<double>& values, int64_t offset) {
  double largest = taps.empty() ? 0 : values[offset + taps[0].first];
  for (const auto& [index, weight] : taps) largest = std::max(largest, values[offset + index]);
  return largest;
}

// A RoiAlign or a MaxRoiPool, whose regions start with the index of their image.
absl::StatusOr<Tensors> EvaluateRegions(const Call& call, const Values& outputs) {
  const bool aligns = call.node.op == "RoiAlign";
  if (aligns && call.node.GetOr<std::string>("mode", "avg") != "avg") return UndefinedResult();
  const Ints& sizes = TensorAt(call, 0).dims();
  const Ints dims = StaticDims(outputs[0]);
  ASSIGN_OR_RETURN(const std::vector<double> values, FiniteValues(TensorAt(call, 0)));
  ASSIGN_OR_RETURN(const std::vector<double> regions, FiniteValues(TensorAt(call, 1)));
  const int64_t width = aligns ? 4 : 5;
  if (TensorAt(call, 1).dims()[1] != width || (aligns && !IsInteger(call.inputs[2]->type)))
    return Invalid("no regions");
  const Ints images = (aligns ? TensorAt(call, 2) : TensorAt(call, 1).Strided({dims[0]}, {width})).To<int64_t>();
  if (std::ssize(images) != dims[0] || std::ranges::min(images) < 0 || std::ranges::max(images) >= sizes[0])
    return Invalid("a region is of no image");
  const auto bins = aligns ? AveragedBins : PooledBins;
  std::vector<double> result(*CountElements(dims));
  for (int64_t region = 0; region < dims[0]; ++region) {
    const double* corners = &regions[(region + 1) * width - 4];
    ASSIGN_OR_RETURN(const std::vector<Taps> rows, bins(call, corners[1], corners[3], dims[2], sizes[2]));
    ASSIGN_OR_RETURN(const std::vector<Taps> columns, bins(call, corners[0], corners[2], dims[3], sizes[3]));
    for (int64_t bin = 0; bin < dims[2] * dims[3]; ++bin) {
      const Taps taps = Combined(rows[bin / dims[3]], columns[bin % dims[3]], sizes[3]);
      for (int64_t channel = 0; channel < dims[1]; ++channel) {
        result[(region * dims[1] + channel) * dims[2] * dims[3] + bin] =
            (aligns ? Mixed : Largest)(taps, values, (images[region] * dims[1] + channel) * sizes[2] * sizes[3]);
      }
    }
  }
  return Tensors{Tensor::From(outputs[0].type, dims, result)};
}

// The sizes that input `index` lists, if their number is known.
std::optional<Shape> ListedSizes(const Call& call, int index) {
  const Value& list = *call.inputs[index];
  return list.shape && list.shape->size() == 1 ? ContentsOf(list) : std::nullopt;
}

absl::StatusOr<Values> InferAffineGrid(const Call& call) {
  std::optional<Shape> shape = ListedSizes(call, 1);
  if (shape) {
    if (shape->size() != 4 && shape->size() != 5) return Invalid("size has ", shape->size(), " values, not 4 or 5");
    shape->erase(shape->begin() + 1);
    shape->emplace_back(std::ssize(*shape) - 1);
  }
  return Values{{call.inputs[0]->type, std::move(shape)}};
}

absl::StatusOr<Tensors> EvaluateAffineGrid(const Call& call, const Values& outputs) {
  const Ints dims = StaticDims(outputs[0]);
  const int64_t rank = dims.back();
  const bool aligns_corners = call.node.GetOr<int64_t>("align_corners", 0) != 0;
  if (TensorAt(call, 0).dims() != Ints{dims[0], rank, rank + 1}) return Invalid("theta does not fit the size");
  if (aligns_corners && std::count(dims.begin() + 1, dims.end(), 1) > 0) return UndefinedResult();
  ASSIGN_OR_RETURN(const std::vector<double> theta, FiniteValues(TensorAt(call, 0)));
  const Ints strides = StridesOf(dims);
  std::vector<double> grid(*CountElements(dims));
  for (int64_t i = 0; i < std::ssize(grid); ++i) {
    const double* row = &theta[(i / strides[0] * rank + i % rank) * (rank + 1)];
    grid[i] = row[rank];
    for (int64_t axis = 1; axis <= rank; ++axis) {
      const int64_t index = i / strides[axis] % dims[axis];
      const auto twice = static_cast<double>(2 * index + (aligns_corners ? 0 : 1));
      grid[i] += row[rank - axis] * (twice / static_cast<double>(dims[axis] - (aligns_corners ? 1 : 0)) - 1);
    }
  }
  return Tensors{Tensor::From(outputs[0].type, dims, grid)};
}

absl::StatusOr<Values> InferCenterCropPad(const Call& call) {
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (!shape) return Values{{call.inputs[0]->type}};
  ASSIGN_OR_RETURN(const Ints axes, NormalizeAxes(call.node.GetOr("axes", Iota(std::ssize(*shape))), shape->size()));
  const Shape sizes = ListedSizes(call, 1).value_or(UnknownShape(axes.size()));
  if (sizes.size() != axes.size()) return Invalid("shape ", ToString(sizes), " does not fit ", axes.size(), " axes");
  for (size_t i = 0; i < axes.size(); ++i) (*shape)[axes[i]] = sizes[i];
  return Values{{call.inputs[0]->type, std::move(shape)}};
}

absl::StatusOr<Tensors> EvaluateCenterCropPad(const Call& call, const Values& outputs) {
  const Tensor& input = TensorAt(call, 0);
  std::vector<Ints> maps = IdentityMaps(StaticDims(outputs[0]));
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t size = input.dims()[axis];
    for (int64_t& index : maps[axis]) {
      index += (size - std::ssize(maps[axis])) / 2;
      if (index < 0 || index >= size) index = -1;
    }
  }
  const Tensor zero = ZeroOf(input.type());
  return Tensors{TakeAlongAxes(input, maps, &zero)};
}

absl::StatusOr<Values> InferCol2Im(const Call& call) {
  ASSIGN_OR_RETURN(const Shape columns, ShapeOfRank(call, 0, 3));
  std::optional<Shape> shape = ListedSizes(call, 1);
  const std::optional<Shape> block = ListedSizes(call, 2);
  const Dim taps = block ? Product(*block) : Dim::Unknown();
  if (shape)
    shape->insert(shape->begin(), {columns[0], taps.Lowest() > 0 ? FloorDiv(columns[1], taps) : Dim::Unknown()});
  return Values{{call.inputs[0]->type, std::move(shape)}};
}

absl::StatusOr<Tensors> EvaluateCol2Im(const Call& call, const Values& outputs) {
  const Tensor& columns = TensorAt(call, 0);
  const Ints dims = StaticDims(outputs[0]);
  const Ints sizes = Spatial(dims);
  const Shape block = *ListedSizes(call, 2);
  if (!IsFloat(columns.type())) return UnsupportedType(columns.type());
  if (block.empty() || block.size() != sizes.size() || std::ranges::min(*ToInts(block)) < 1)
    return Invalid("the block does not fit");
  RETURN_IF_ERROR(CheckWindow(call.node));
  ASSIGN_OR_RETURN(const Window window, WindowOf(call.node, block));
  Shape positions;
  for (size_t i = 0; i < sizes.size(); ++i) positions.push_back(CountPositions(call.node, window[i], sizes[i]));
  if (Product(positions) != columns.dims()[2] || Product(block) * dims[1] != columns.dims()[1] || !ToInts(positions))
    return Invalid("the columns do not fit the image");
  ASSIGN_OR_RETURN(const Ints taps, TapsOf(window, sizes, *ToInts(positions)));
  const std::vector<double> values = columns.To<double>();
  const int64_t area = *CountElements(sizes);
  std::vector<double> result(*CountElements(dims));
  for (size_t i = 0; i < values.size(); ++i) {
    if (const int64_t tap = taps[i % taps.size()]; tap >= 0) result[i / taps.size() * area + tap] += values[i];
  }
  return Tensors{Tensor::From(columns.type(), dims, result)};
}

absl::StatusOr<Values> InferImageDecoder(const Call& call) {
  const bool is_gray = call.node.GetOr<std::string>("pixel_format", "RGB") == "Grayscale";
  return Values{{DataType::kUint8, Shape{Dim::Unknown(), Dim::Unknown(), is_gray ? 1 : 3}}};
}

absl::StatusOr<Values> InferMaxRoiPool(const Call& call) {
  const Ints pooled = call.node.GetOr("pooled_shape", Ints{});
  if (pooled.size() != 2) return Unsupported("pooled_shape has ", pooled.size(), " values");
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 4));
  ASSIGN_OR_RETURN(const Shape regions, ShapeOfRank(call, 1, 2));
  return Values{{call.inputs[0]->type, Shape{regions[0], x[1], pooled[0], pooled[1]}}};
}

absl::StatusOr<Values> InferMaxUnpool(const Call& call) {
  RETURN_IF_ERROR(CheckWindow(call.node));
  if (call.input(2) != nullptr) return Values{{call.inputs[0]->type, ListedSizes(call, 2)}};
  const size_t rank = call.node.GetOr("kernel_shape", Ints{}).size();
  ASSIGN_OR_RETURN(Shape shape, ShapeOfRank(call, 0, rank + 2));
  ASSIGN_OR_RETURN(const Window window, WindowOf(call.node, UnknownShape(rank)));
  for (size_t i = 0; i < rank; ++i) {
    const WindowAxis& axis = window[i];
    shape[i + 2] = (shape[i + 2] - 1) * axis.stride + axis.kernel - axis.pad_before - axis.pad_after;
  }
  return Values{{call.inputs[0]->type, std::move(shape)}};
}

absl::StatusOr<Tensors> EvaluateMaxUnpool(const Call& call, const Values& outputs) {
  const Tensor& x = TensorAt(call, 0);
  // Runtimes differ on which of the two shapes the indices count in.
  ASSIGN_OR_RETURN(const Values plain, InferMaxUnpool({call.node, call.opset, call.inputs.first(2)}));
  if (plain[0].shape != outputs[0].shape || !IsFloat(x.type())) return UndefinedResult();
  if (TensorAt(call, 1).dims() != x.dims() || !IsInteger(call.inputs[1]->type))
    return Invalid("the indices do not fit");
  const Ints dims = StaticDims(outputs[0]);
  const Ints indices = TensorAt(call, 1).To<int64_t>();
  const std::vector<double> values = x.To<double>();
  Ints sources(*CountElements(dims), x.size());
  for (int64_t i = 0; i < x.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= std::ssize(sources)) return Invalid("index ", indices[i], " is out of range");
    const int64_t earlier = std::exchange(sources[indices[i]], i);
    if (earlier < x.size() && values[earlier] != values[i]) return UndefinedResult();
  }
  return Tensors{Tensor::Join({x, ZeroOf(x.type())}).Take(dims, sources)};
}

constexpr Op kImageOps[] = {
    {"AffineGrid", InferAffineGrid, EvaluateAffineGrid},
    {"CenterCropPad", InferCenterCropPad, EvaluateCenterCropPad},
    {"Col2Im", InferCol2Im, EvaluateCol2Im},
    {"GridSample", InferGridSample, EvaluateGridSample},
    {"ImageDecoder", InferImageDecoder},
    {"MaxRoiPool", InferMaxRoiPool, EvaluateRegions},
    {"MaxUnpool", InferMaxUnpool, EvaluateMaxUnpool},
    {"NonMaxSuppression", InferNonMaxSuppression, EvaluateNonMaxSuppression},
    {"RoiAlign", InferRoiAlign, EvaluateRegions},
};

}  // namespace

absl::Span<const Op> ImageOps() { return kImageOps; }

}  // namespace untwist::internal
