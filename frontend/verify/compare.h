// How far two values, or the interfaces of two models, are apart.
#pragma once

#include <optional>
#include <string>

#include "ir/datum.h"
#include "ir/model.h"

namespace untwist::internal {

// What a comparison overlooks on request, or on inputs that were chosen to be extreme.
struct Leeway {
  double least_scale = 0;           // No element has a smaller scale, however its neighbours cancel.
  bool ignores_non_finite = false;  // Whether anything may stand where a NaN or an infinity is wanted.
  double absolute = 0;              // An element may be off by this much.
};

struct Mismatch {
  // The largest of an element, relative to its scale: the largest finite element wanted, apart from those that stand
  // far above the rest, as masked logits do. Infinite where types, shapes, non-finite elements or integers differ.
  // Quantized levels count as floats.
  double error = 0;
  std::string text;  // What follows the value's name in a message.
};

Mismatch Compare(const Datum& want, const Datum& got, const Leeway& leeway = {});

// The scale of the smallest elements of `datum`.
double ScaleOf(const Datum& datum);

// Whether rounding explains the elements of `got` that are off by more than `tolerance`: most of them moved about as
// far in one of `jittered`, which are `want` computed again with other rounding.
bool IsRounding(const Datum& want, const Datum& got, const Data& jittered, double tolerance, const Leeway& leeway);

// Whether `datum` has an element that is not NaN or infinite, and one that is.
bool HasFiniteElement(const Datum& datum);
bool HasNonFiniteElement(const Datum& datum);

// Why callers of `first` could not call `second`, if they could not.
std::optional<std::string> CompareInterfaces(const Model& first, const Model& second);

}  // namespace untwist::internal
