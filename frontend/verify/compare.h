// How far two values, or the interfaces of two models, are apart.
#pragma once

#include <optional>
#include <string>

#include "ir/datum.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

struct Mismatch {
  // Relative to the largest finite element wanted. Infinite where types, shapes, non-finite elements or integers
  // that no input's elements affect differ.
  double error = 0;
  std::string text;  // What follows the value's name in a message.
};

Mismatch Compare(const Datum& want, const Datum& got);

// Whether `datum` has an element that is not NaN or infinite.
bool HasFiniteElement(const Datum& datum);

// What rounding may cost in the coarsest type that `model` computes in, and 0 if it has only integers.
double DefaultTolerance(const Model& model, const Inference& inference);

// Why callers of `first` could not call `second`, if they could not.
std::optional<std::string> CompareInterfaces(const Model& first, const Model& second);

}  // namespace untwist::internal
