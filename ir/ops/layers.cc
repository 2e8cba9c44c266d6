// Whole layers, of which we know only the shapes.
#include <utility>

#include "ir/ops/families.h"
#include "ir/ops/numeric.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

absl::StatusOr<Values> InferGridSample(const Call& call) {
  RETURN_IF_ERROR(CheckForm(call, {2, 2, "align_corners:int mode:string padding_mode:string", 1, 16}));
  const DataType type = call.inputs[0]->type;
  const std::optional<Shape>& ranked = call.inputs[call.inputs[0]->shape ? 0 : 1]->shape;
  if (!ranked) return Values{{type}};
  if (ranked->size() < 3) return Invalid("shape ", ToString(*ranked), " has no spatial axis");
  ASSIGN_OR_RETURN(Shape shape, ShapeOfRank(call, 0, ranked->size()));
  ASSIGN_OR_RETURN(const Shape grid, ShapeOfRank(call, 1, ranked->size()));
  for (size_t i = 2; i < shape.size(); ++i) shape[i] = grid[i - 1];
  return Values{{type, std::move(shape)}};
}

absl::StatusOr<Values> InferNonMaxSuppression(const Call& call) {
  RETURN_IF_ERROR(CheckForm(call, {2, 5, "center_point_box:int", 1, 10}));
  return Values{{DataType::kInt64, Shape{Dim::Unknown(), 3}}};
}

absl::StatusOr<Values> InferRoiAlign(const Call& call) {
  RETURN_IF_ERROR(CheckForm(call, {3, 3,
                                   "coordinate_transformation_mode:string mode:string output_height:int "
                                   "output_width:int sampling_ratio:int spatial_scale:float",
                                   1, 10}));
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 4));
  ASSIGN_OR_RETURN(const Shape regions, ShapeOfRank(call, 1, 2));
  return Values{{call.inputs[0]->type, Shape{regions[0], x[1], call.node.GetOr<int64_t>("output_height", 1),
                                             call.node.GetOr<int64_t>("output_width", 1)}}};
}

constexpr Op kLayerOps[] = {
    {"GridSample", InferGridSample},
    {"NonMaxSuppression", InferNonMaxSuppression},
    {"RoiAlign", InferRoiAlign},
};

}  // namespace

absl::Span<const Op> LayerOps() { return kLayerOps; }

}  // namespace untwist::internal
