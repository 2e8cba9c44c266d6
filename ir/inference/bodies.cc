#include "ir/inference/bodies.h"

#include <algorithm>
#include <utility>

#include "ir/declared.h"
#include "ir/inference/containers.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

std::optional<Values> InferIf(const Call& call, InferBody infer_body) {
  const GraphPtr* then_branch = call.node.Get<GraphPtr>("then_branch");
  const GraphPtr* else_branch = call.node.Get<GraphPtr>("else_branch");
  const auto fits = [&](const GraphPtr* branch) {
    return branch != nullptr && (*branch)->inputs.empty() && (*branch)->outputs.size() == call.node.outputs.size();
  };
  if (call.inputs.size() != 1 || call.inputs[0] == nullptr || call.node.attributes.size() != 2 || !fits(then_branch) ||
      !fits(else_branch)) {
    return std::nullopt;
  }
  if (const std::optional<int64_t> condition = OnlyElement(call.inputs[0]->tensor, DataType::kBool)) {
    return infer_body(*condition != 0 ? **then_branch : **else_branch, {});
  }
  Values outputs = infer_body(**then_branch, {});
  const Values others = infer_body(**else_branch, {});
  std::ranges::transform(outputs, others, outputs.begin(), Either);
  return outputs;
}

bool HaveSameShapes(const Value& a, const Value& b) {
  if (a.elements == nullptr || b.elements == nullptr) return a.elements == b.elements && a.shape == b.shape;
  return std::ranges::equal(*a.elements, *b.elements, HaveSameShapes);
}

// Weakens `arguments` until they hold of every run by induction, and returns the outputs of any run.
Values InferAnyRun(const Graph& body, BodyArguments& arguments, InferBody infer_body) {
  for (int guess = 1;; ++guess) {
    Values outputs = infer_body(body, arguments.values);
    bool weakened = false;
    for (size_t i = 0; i < arguments.carried; ++i) {
      Value& input = arguments.values[arguments.first_input + i];
      Value either = guess <= kMostCarriedGuesses ? Either(input, outputs[arguments.first_output + i]) : Value();
      either.type = input.type;
      weakened |= !HaveSameShapes(input, either);
      input = std::move(either);
    }
    if (!weakened) return outputs;
  }
}

struct Trips {
  Dim count = Dim::Unknown();
  bool has_first = false;  // Whether the body runs at least once.
};

Trips TripsOfLoop(const Call& call, const Graph& body, TensorLookup tensor_of) {
  if (call.inputs[1] != nullptr && OnlyElement(call.inputs[1]->tensor, DataType::kBool) != 1) return {};
  if (call.inputs[0] == nullptr) return {.has_first = true};
  const Shape limit = ContentsOf(*call.inputs[0]).value_or(Shape());
  if (limit.size() != 1) return {};
  // Exporters write a while loop with the largest limit that there is.
  const bool is_counted = limit[0].Lowest() <= Dim::kLargestSymbol && NeverBreaks(body, tensor_of);
  return {is_counted ? Max(limit[0], 0) : Dim::Unknown(), limit[0].Lowest() > 0};
}

// What the values of all runs make along a new axis.
Value StackOfRuns(const Value& each, const Declaration& declared, const Trips& trips, int64_t given_axis) {
  Value stack = WithoutContents(each);
  // With no run to go by, a runtime takes the sizes from the declaration, or else makes them 0.
  if (!trips.has_first && stack.shape) {
    const std::optional<Shape> agreed = Either(stack, Declared(declared)).shape;
    stack.shape = agreed.value_or(UnknownShape(stack.shape->size()));
  }
  if (!stack.shape) return stack;
  const absl::StatusOr<int> axis = NormalizeAxis(given_axis, stack.shape->size() + 1);
  if (!axis.ok()) return {stack.type};
  stack.shape->insert(stack.shape->begin() + *axis, trips.count);
  return stack;
}

}  // namespace

std::optional<Values> InferControlFlow(const Call& call, InferBody infer_body, TensorLookup tensor_of) {
  if (IsPlain(call.node, "If", call.opset)) return InferIf(call, infer_body);
  const GraphPtr* found = call.node.Get<GraphPtr>("body");
  std::optional<BodyArguments> arguments = found != nullptr ? ArgumentsOf(call, **found) : std::nullopt;
  if (!arguments || (*found)->outputs.size() != arguments->first_output + call.node.outputs.size()) return std::nullopt;
  const Graph& body = **found;
  const Values outputs = InferAnyRun(body, *arguments, infer_body);
  const Trips trips = call.node.Is("Loop") ? TripsOfLoop(call, body, tensor_of)
                                           : Trips{arguments->steps, arguments->steps.Lowest() > 0};
  const Ints axes = call.node.GetOr("scan_output_axes", Ints());
  Values results;
  for (size_t i = 0; i < call.node.outputs.size(); ++i) {
    const Declaration& declared = body.outputs[arguments->first_output + i];
    const Value& last = outputs[arguments->first_output + i];
    if (i < arguments->carried) {
      results.push_back(WithoutContents(trips.has_first ? last : arguments->values[arguments->first_input + i]));
    } else {
      const size_t stack = i - arguments->carried;
      results.push_back(StackOfRuns(last, declared, trips, stack < axes.size() ? axes[stack] : 0));
    }
    if (results.back().type == DataType::kUndefined) results.back().type = declared.type;
  }
  return results;
}

}  // namespace untwist::internal
