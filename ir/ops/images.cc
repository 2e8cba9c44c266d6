// Operators on images and regions, of which we know only the shapes.
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"
#include "ir/ops/window.h"

namespace untwist::internal {
namespace {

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

absl::StatusOr<Values> InferNonMaxSuppression(const Call& /*call*/) {
  return Values{{DataType::kInt64, Shape{Dim::Unknown(), 3}}};
}

absl::StatusOr<Values> InferRoiAlign(const Call& call) {
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 4));
  ASSIGN_OR_RETURN(const Shape regions, ShapeOfRank(call, 1, 2));
  return Values{{call.inputs[0]->type, Shape{regions[0], x[1], call.node.GetOr<int64_t>("output_height", 1),
                                             call.node.GetOr<int64_t>("output_width", 1)}}};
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

absl::StatusOr<Values> InferCenterCropPad(const Call& call) {
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (!shape) return Values{{call.inputs[0]->type}};
  ASSIGN_OR_RETURN(const Ints axes, NormalizeAxes(call.node.GetOr("axes", Iota(std::ssize(*shape))), shape->size()));
  const Shape sizes = ListedSizes(call, 1).value_or(UnknownShape(axes.size()));
  if (sizes.size() != axes.size()) return Invalid("shape ", ToString(sizes), " does not fit ", axes.size(), " axes");
  for (size_t i = 0; i < axes.size(); ++i) (*shape)[axes[i]] = sizes[i];
  return Values{{call.inputs[0]->type, std::move(shape)}};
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

constexpr Op kImageOps[] = {
    {"AffineGrid", InferAffineGrid}, {"CenterCropPad", InferCenterCropPad},         {"Col2Im", InferCol2Im},
    {"GridSample", InferGridSample}, {"ImageDecoder", InferImageDecoder},           {"MaxRoiPool", InferMaxRoiPool},
    {"MaxUnpool", InferMaxUnpool},   {"NonMaxSuppression", InferNonMaxSuppression}, {"RoiAlign", InferRoiAlign},
};

}  // namespace

absl::Span<const Op> ImageOps() { return kImageOps; }

}  // namespace untwist::internal
