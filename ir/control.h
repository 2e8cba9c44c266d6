// How If, Loop and Scan run their bodies.
#pragma once

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "ir/graph.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// Whether `node` is the standard operator `op`, in an opset that we know and with no field that we do not read.
bool IsPlain(const Node& node, absl::string_view op, int64_t opset);

// What a node passes to its body on the first run.
struct BodyArguments {
  Values values;           // One for each input of the body.
  size_t first_input = 0;  // `carried` inputs from this one on take the outputs from `first_output` on.
  size_t first_output = 0;
  size_t carried = 0;
  Dim steps = Dim::Unknown();  // Of a Scan.
};

// After this many guesses at the shapes of carried values, none is assumed.
inline constexpr int kMostCarriedGuesses = 4;

// Nothing unless `call` is control flow that we know, and `body` fits it.
std::optional<BodyArguments> ArgumentsOf(const Call& call, const Graph& body);

// The one element of `tensor`, if it has no more and is of this type.
std::optional<int64_t> OnlyElement(const std::optional<Tensor>& tensor, DataType type);

// The contents of a value of the graphs around a body, where they are constant.
using TensorLookup = absl::FunctionRef<std::optional<Tensor>(const std::string& name)>;

// Whether the condition that the body of a Loop returns is true whenever the one that it is given is.
bool NeverBreaks(const Graph& body, TensorLookup tensor_of);

}  // namespace untwist::internal
