// Replaces control flow whose course is known by the nodes that run.
#pragma once

#include <optional>

#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

struct Flattened {
  Model model;
  Inference inference;
  bool only_calls = true;  // Whether all that changed is that calls are inlined.
};

// Which Loops of a known number of trips are unrolled: those that are short or read only constants, or all.
enum class Unrolling { kCheap, kAll };

// `model` with, in its main graph, elementwise functions and each If on a constant inlined, Loops unrolled, and reads
// of sequences at constant positions resolved. Every value keeps its name, and what is no longer needed is left in.
// Nothing if there is nothing to do.
std::optional<Flattened> Flatten(const Model& model, const Inference& inference,
                                 Unrolling unrolling = Unrolling::kCheap);

}  // namespace untwist::internal
