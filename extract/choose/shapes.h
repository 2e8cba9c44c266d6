// The second stage of extraction: with layouts fixed, the shapes that need the fewest Reshapes.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "extract/budget.h"
#include "extract/choose/forms.h"
#include "extract/choose/priced_egraph.h"

namespace untwist::internal {

// How a buffer that is written in one shape is had in another.
class Reshaper {
 public:
  // The arguments must outlive this.
  Reshaper(const Plan& plan, const PricedEGraph& priced) : plan_(plan), priced_(priced) {}

  const PricedEGraph& priced() const { return priced_; }

  struct Way {
    double price;  // kForbidden if there is none.
    // The last node, which may read a shape in between. Nothing if the shapes are equal, or a constant is stored again.
    std::optional<StepForm> node;
  };
  Way Between(int buffer, const Shape& from, const Shape& to) const;

  // Whether the buffer is a constant that is stored once for each shape, whatever the others are.
  bool IsAlwaysStored(int buffer) const;

 private:
  double PriceOfStoring(int buffer) const { return priced_.PriceOfStoring(plan_.buffers[buffer].eclass); }

  const Plan& plan_;
  const PricedEGraph& priced_;
};

struct ShapeChoice {
  std::vector<StepForm> forms;  // By step.
  bool is_exact;
  double cost;
};

// An error if every choice needs a Reshape that the opset cannot spell.
absl::StatusOr<ShapeChoice> ChooseShapes(const Plan& plan, const Reshaper& reshaper, const Deadline& deadline);

}  // namespace untwist::internal
