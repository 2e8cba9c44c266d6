#include "extract/extract.h"

#include <utility>

#include "extract/emit.h"
#include "extract/layouts.h"
#include "extract/shapes.h"
#include "ir/status.h"

namespace untwist::internal {

absl::StatusOr<Extraction> Extract(const Model& input, const Inference& inference, const Loaded& loaded,
                                   const CostModel& costs, const SupplySolver& solve_layouts) {
  const Origins origins(loaded);
  ASSIGN_OR_RETURN(LayoutChoice layouts, ChooseLayouts(origins, costs, solve_layouts));
  const Reshaper reshaper(layouts.plan, origins, inference.facts, costs);
  ASSIGN_OR_RETURN(const ShapeChoice shapes, ChooseShapes(layouts.plan, origins, reshaper));
  ASSIGN_OR_RETURN(Model model, Emit(input, inference, origins, layouts.plan, shapes.forms, reshaper));
  return Extraction{std::move(model), layouts.lower_bound, layouts.is_optimal && shapes.is_optimal,
                    std::move(layouts.plan)};
}

}  // namespace untwist::internal
