// The second stage of extraction: with layouts fixed, the shapes that need the fewest Reshapes.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "extract/choose/forms.h"
#include "extract/target/cost_model.h"

namespace untwist::internal {

// How a buffer that is written in one shape is had in another.
class Reshaper {
 public:
  // The arguments must outlive this.
  Reshaper(const Plan& plan, const Origins& origins, const Facts& facts, const CostModel& costs)
      : plan_(plan), origins_(origins), facts_(facts), costs_(costs) {}

  const CostModel& costs() const { return costs_; }

  struct Way {
    double price;                  // kForbidden if there is none.
    std::optional<StepForm> node;  // Nothing if the shapes are equal, or a constant is stored again.
  };
  Way Between(int buffer, const Shape& from, const Shape& to) const;

  // Whether the buffer is a constant that is stored once for each shape, whatever the others are.
  bool IsAlwaysStored(int buffer) const;

 private:
  double PriceOfStoring(int buffer) const;

  const Plan& plan_;
  const Origins& origins_;
  const Facts& facts_;
  const CostModel& costs_;
};

struct ShapeChoice {
  std::vector<StepForm> forms;  // By step.
  bool is_optimal;
  double cost;
};

// An error if every choice needs a Reshape that the opset cannot spell.
absl::StatusOr<ShapeChoice> ChooseShapes(const Plan& plan, const Origins& origins, const Reshaper& reshaper);

}  // namespace untwist::internal
