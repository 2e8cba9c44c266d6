#include "ir/run.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/ops/op.h"
#include "ir/schedule.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// A Loop that runs longer is taken not to end.
constexpr int64_t kMaxIterations = 1 << 20;

// The values of one run of a graph.
struct Frame {
  const Frame* outer = nullptr;
  Feeds values;

  // Null for the empty name.
  const Tensor* Find(const std::string& name) const {
    for (const Frame* frame = this; frame != nullptr && !name.empty(); frame = frame->outer) {
      if (const auto found = frame->values.find(name); found != frame->values.end()) return &found->second;
    }
    return nullptr;
  }
};

using Inputs = std::vector<const Tensor*>;

absl::StatusOr<Tensors> RunGraph(const Graph& graph, int64_t opset, Frame frame);

absl::StatusOr<int64_t> ReadScalar(const Tensor* tensor, DataType type, absl::string_view what) {
  if (tensor == nullptr || tensor->type() != type || tensor->size() != 1) {
    return Invalid(what, " is not one ", NameOf(type));
  }
  return tensor->To<int64_t>()[0];
}

absl::StatusOr<Tensors> RunSubgraph(const Node& node, absl::string_view attribute, const Tensors& inputs, int64_t opset,
                                    const Frame& outer) {
  const GraphPtr* graph = node.Get<GraphPtr>(attribute);
  if (graph == nullptr) return Invalid(attribute, " is missing");
  if ((*graph)->inputs.size() != inputs.size()) return Invalid(attribute, " must have ", inputs.size(), " inputs");
  Frame frame{&outer};
  for (size_t i = 0; i < inputs.size(); ++i) frame.values[(*graph)->inputs[i].name] = inputs[i];
  absl::StatusOr<Tensors> outputs = RunGraph(**graph, opset, std::move(frame));
  return outputs.ok() ? outputs : At(attribute, outputs.status());
}

absl::StatusOr<Tensors> RunIf(const Node& node, const Inputs& inputs, int64_t opset, const Frame& frame) {
  if (inputs.size() != 1) return Invalid("takes one input");
  ASSIGN_OR_RETURN(const int64_t condition, ReadScalar(inputs[0], DataType::kBool, "the condition"));
  return RunSubgraph(node, condition != 0 ? "then_branch" : "else_branch", {}, opset, frame);
}

// The values of a Loop's scan output along a new first axis.
absl::StatusOr<Tensor> Stack(const Tensors& steps) {
  if (steps.empty()) return Unsupported("a scan output of no iterations has no defined shape");
  if (CategoryOf(steps[0].type()) == Category::kOpaque) return Unsupported("cannot stack ", NameOf(steps[0].type()));
  for (const Tensor& step : steps) {
    if (step.type() != steps[0].type() || step.dims() != steps[0].dims()) {
      return Invalid("a scan output changes its type or shape");
    }
  }
  Ints dims = steps[0].dims();
  dims.insert(dims.begin(), std::ssize(steps));
  if (!CountElements(dims)) return Invalid("a scan output has too many elements");
  return Tensor::Join(steps).Reshaped(std::move(dims));
}

absl::StatusOr<Tensors> RunLoop(const Node& node, const Inputs& inputs, int64_t opset, const Frame& frame) {
  if (inputs.size() < 2 || std::count(inputs.begin() + 2, inputs.end(), nullptr) > 0) {
    return Invalid("an input is missing");
  }
  const size_t carried = inputs.size() - 2;
  if (node.outputs.size() < carried) return Invalid("has fewer outputs than carried values");
  int64_t trips = std::numeric_limits<int64_t>::max();
  if (inputs[0] != nullptr) {
    ASSIGN_OR_RETURN(trips, ReadScalar(inputs[0], DataType::kInt64, "the trip count"));
  }
  // The body's inputs: the iteration, the condition and the carried values.
  Tensors state = {Tensor(), inputs[1] != nullptr ? *inputs[1] : Tensor::From(DataType::kBool, {}, Ints{1})};
  for (size_t i = 2; i < inputs.size(); ++i) state.push_back(*inputs[i]);
  std::vector<Tensors> scans(node.outputs.size() - carried);
  for (int64_t iteration = 0; iteration < trips; ++iteration) {
    ASSIGN_OR_RETURN(const int64_t condition, ReadScalar(&state[1], DataType::kBool, "the condition"));
    if (condition == 0 && inputs[1] == nullptr) return Unsupported("runtimes differ on a condition that is left out");
    if (condition == 0) break;
    if (iteration == kMaxIterations) return Unsupported("more than ", kMaxIterations, " iterations");
    state[0] = Tensor::From(DataType::kInt64, {}, Ints{iteration});
    ASSIGN_OR_RETURN(const Tensors results, RunSubgraph(node, "body", state, opset, frame));
    if (results.size() != node.outputs.size() + 1)
      return Invalid("body must have ", node.outputs.size() + 1, " outputs");
    std::copy_n(results.begin(), carried + 1, state.begin() + 1);
    for (size_t i = 0; i < scans.size(); ++i) scans[i].push_back(results[carried + 1 + i]);
  }
  Tensors outputs(state.begin() + 2, state.end());
  for (const Tensors& steps : scans) {
    ASSIGN_OR_RETURN(outputs.emplace_back(), Stack(steps));
  }
  return outputs;
}

absl::Status RunNode(const Node& node, int64_t opset, Frame& frame) {
  Inputs inputs;
  for (const std::string& name : node.inputs) inputs.push_back(frame.Find(name));
  ASSIGN_OR_RETURN(Tensors outputs, node.Is("If")     ? RunIf(node, inputs, opset, frame)
                                    : node.Is("Loop") ? RunLoop(node, inputs, opset, frame)
                                                      : Evaluate(node, opset, inputs));
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    if (i >= outputs.size()) return Unsupported("output ", i, " is not computed");
    frame.values[node.outputs[i]] = std::move(outputs[i]);
  }
  return absl::OkStatus();
}

// `frame` holds the inputs that are fed.
absl::StatusOr<Tensors> RunGraph(const Graph& graph, int64_t opset, Frame frame) {
  ASSIGN_OR_RETURN(const Schedule schedule, ScheduleOf(graph, frame.outer != nullptr));
  if (!graph.sparse_constants.empty()) return Unsupported("cannot read sparse constants");
  for (const Constant& constant : graph.constants) frame.values.try_emplace(constant.name, constant.tensor);
  for (const Declaration& input : graph.inputs) {
    if (!frame.values.contains(input.name)) return Invalid("input ", Quoted(input.name), " is not fed");
  }
  absl::flat_hash_map<absl::string_view, int> uses;
  for (const Declaration& output : graph.outputs) ++uses[output.name];
  for (const int index : schedule.order) {
    for (const std::string& name : schedule.reads[index]) uses[name] += schedule.live[index] ? 1 : 0;
  }
  for (const int index : schedule.order) {
    if (!schedule.live[index]) continue;
    const Node& node = graph.nodes[index];
    if (const absl::Status status = RunNode(node, opset, frame); !status.ok()) {
      return At(DescribeNode(node, index), status);
    }
    for (const std::string& name : schedule.reads[index]) {
      if (--uses[name] == 0) frame.values.erase(name);
    }
  }
  Tensors outputs;
  for (const Declaration& output : graph.outputs) outputs.push_back(*frame.Find(output.name));
  return outputs;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunModel(const Model& model, const Feeds& feeds) {
  Frame frame;
  for (const Declaration& input : model.graph.inputs) {
    if (const auto found = feeds.find(input.name); found != feeds.end()) frame.values.insert(*found);
  }
  return RunGraph(model.graph, model.opset(), std::move(frame));
}

}  // namespace untwist::internal
