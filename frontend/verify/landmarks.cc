#include "frontend/verify/landmarks.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>

#include "ir/names.h"
#include "ir/ops/numeric.h"
#include "ir/schedule.h"

namespace untwist::internal {
namespace {

constexpr size_t kMostLandmarks = 128;  // Of one value.
constexpr int64_t kMostBounds = 8;      // A constant with more elements is a weight.
constexpr int kSteps = 32;              // Of a Floor or the like.
constexpr double kLargestLandmark = 1e12;

bool IsOneOf(const Node& node, std::initializer_list<absl::string_view> ops) {
  return node.IsStandard() && std::ranges::find(ops, node.op) != ops.end();
}

// The operand `port` that makes the arithmetic `node` give `result`, if its other operand is `constant`.
double Solve(const Node& node, size_t port, double constant, double result) {
  if (node.op == "Add") return result - constant;
  if (node.op == "Sub") return port == 0 ? result + constant : constant - result;
  if (node.op == "Mul") return result / constant;
  return port == 0 ? result * constant : constant / result;
}

// Follows landmarks backwards, from the nodes that have them through elementwise arithmetic to the inputs and sizes.
class LandmarkFinder {
 public:
  LandmarkFinder(const Model& model, const Inference& inference, Landmarks& found)
      : model_(model), inference_(inference), stored_(StoredTensors(model)), found_(found) {}

  void Run() && {
    for (const Function& function : model_.functions) {
      const Graph body = {.nodes = function.nodes};
      for (const Node* node : NodesBackwards(body)) Visit(*node);
      for (const std::string& input : function.inputs) parameters_[function.name].push_back(marks_[input]);
      marks_.clear();
    }
    for (const Node* node : NodesBackwards(model_.graph)) Visit(*node);
    for (const Declaration& input : model_.graph.inputs) found_.values[input.name].merge(marks_[input.name]);
  }

 private:
  using Marks = std::set<double>;

  // The small constant `name`, if it is one.
  const Tensor* ConstantOf(const std::string& name) const {
    const auto inferred = inference_.values.find(name);
    const auto stored = stored_.find(name);
    const Tensor* tensor = stored != stored_.end() ? &stored->second : nullptr;
    if (inferred != inference_.values.end() && inferred->second.tensor) tensor = &*inferred->second.tensor;
    return tensor != nullptr && IsReal(tensor->type()) && tensor->size() <= kMostBounds ? tensor : nullptr;
  }

  void AddSize(double size) {
    if (size >= 1 && size <= Dim::kLargestSymbol) found_.sizes.insert(std::llround(size));
  }

  void Visit(const Node& node) {
    Marks results;
    for (const std::string& output : node.outputs) {
      if (const auto found = marks_.find(output); found != marks_.end()) results.merge(found->second);
    }
    if (IsOneOf(node, {"Shape", "Size"})) {
      for (const double size : results) AddSize(size);
    }
    if (node.Is("Slice")) AddEndsOfSlice(node);
    for (size_t port = 0; port < node.inputs.size(); ++port) {
      if (node.inputs[port].empty() || ConstantOf(node.inputs[port]) != nullptr) continue;
      for (const double mark : MarksOf(node, port, results)) {
        Marks& marks = marks_[node.inputs[port]];
        if (std::abs(mark) <= kLargestLandmark && marks.size() < kMostLandmarks) marks.insert(mark);
      }
    }
  }

  // A Slice clamps its ends to the size.
  void AddEndsOfSlice(const Node& node) {
    const auto data = node.inputs.empty() ? inference_.values.end() : inference_.values.find(node.inputs[0]);
    if (data != inference_.values.end() && data->second.shape && ToInts(*data->second.shape)) return;
    for (size_t port = 1; port < std::min<size_t>(node.inputs.size(), 3); ++port) {
      const Tensor* ends = ConstantOf(node.inputs[port]);
      for (const double end : ends != nullptr ? ends->To<double>() : std::vector<double>()) AddSize(std::abs(end));
    }
  }

  // The constants among the operands and attributes of `node`.
  std::vector<double> BoundsOf(const Node& node) {
    std::vector<double> bounds;
    const auto add = [&](double bound, bool is_float) {
      bounds.push_back(bound);
      if (!is_float || !(std::abs(bound) <= kLargestLandmark)) return;
      found_.largest_bound = std::max(found_.largest_bound, std::abs(bound));
    };
    for (const std::string& input : node.inputs) {
      const Tensor* tensor = ConstantOf(input);
      if (tensor == nullptr) continue;
      for (const double bound : tensor->To<double>()) add(bound, IsFloat(tensor->type()));
    }
    for (const Attribute& attribute : node.attributes) {
      if (const auto* bound = std::get_if<float>(&attribute.value)) add(*bound, true);
    }
    return bounds;
  }

  // The landmarks of input `port`, given those of the results.
  std::vector<double> MarksOf(const Node& node, size_t port, const Marks& results) {
    std::vector<double> marks;
    if (const auto call = parameters_.find(node.op); !node.IsStandard() && call != parameters_.end()) {
      if (port < call->second.size()) marks.assign(call->second[port].begin(), call->second[port].end());
      return marks;
    }
    if (IsOneOf(node, {"Add", "Sub", "Mul", "Div"})) return MarksOfArithmetic(node, port, results);
    const bool compares = IsOneOf(node, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
    if (compares || Clamps(node)) marks = BoundsOf(node);
    if (IsOneOf(node, {"Relu", "Log", "Sqrt", "Sign", "Reciprocal"})) marks.push_back(0);
    const auto to = static_cast<DataType>(node.GetOr<int64_t>("to", 0));
    const bool steps =
        IsOneOf(node, {"Floor", "Ceil", "Round"}) || (node.Is("Cast") && IsInteger(to) && MayBeFloat(node));
    for (int step = -2; steps && step < kSteps; ++step) marks.push_back(step + (node.op == "Round" ? 0.5 : 0));
    const bool passes = IsOneOf(node, {"Abs", "Floor", "Ceil", "Round", "ReduceMax", "ReduceMin", "ReduceMean"});
    if (KeepsElements(node, port) || Clamps(node) || (passes && port == 0)) {
      marks.insert(marks.end(), results.begin(), results.end());
    }
    for (const double result : IsOneOf(node, {"Neg", "Abs"}) ? results : Marks()) marks.push_back(-result);
    return marks;
  }

  bool MayBeFloat(const Node& node) const {
    const auto found = inference_.values.find(node.inputs[0]);
    return found == inference_.values.end() || IsFloat(found->second.type);
  }

  std::vector<double> MarksOfArithmetic(const Node& node, size_t port, Marks results) const {
    const Tensor* other = node.inputs.size() == 2 ? ConstantOf(node.inputs[1 - port]) : nullptr;
    std::vector<double> marks;
    if (node.op == "Div" && port == 1) marks.push_back(0);
    if (other == nullptr) return marks;
    if (node.op == "Div" && IsInteger(other->type())) results.insert({1, 2});
    for (const double constant : other->To<double>()) {
      for (const double result : results) marks.push_back(Solve(node, port, constant, result));
    }
    return marks;
  }

  const Model& model_;
  const Inference& inference_;
  const absl::flat_hash_map<std::string, Tensor> stored_;
  Landmarks& found_;
  absl::flat_hash_map<std::string, Marks> marks_;
  absl::flat_hash_map<std::string, std::vector<Marks>> parameters_;  // By the name of a function.
};

// A row is an index along the first axis that is longer than 1.
void AddChangedRows(const Tensor& a, const Tensor& b, std::set<int64_t>& rows) {
  const auto axis = std::ranges::find_if(a.dims(), [](int64_t size) { return size > 1; });
  const absl::string_view x = a.bytes();
  const absl::string_view y = b.bytes();
  if (a.dims() != b.dims() || a.size() <= kMostBounds || x.size() != y.size() || x.data() == y.data() || x == y) return;
  const int64_t row_bytes = std::max<int64_t>(std::ssize(x) / *axis, 1);
  const int64_t first = (std::mismatch(x.begin(), x.end(), y.begin()).first - x.begin()) / row_bytes;
  const int64_t last = (x.rend() - std::mismatch(x.rbegin(), x.rend(), y.rbegin()).first - 1) / row_bytes;
  if (last - first < *axis / 2) rows.insert({first, last});
}

void AddNodesBackwards(const Graph& graph, std::vector<const Node*>& nodes) {
  const absl::StatusOr<Schedule> schedule = ScheduleOf(graph, /*nested=*/true);
  if (!schedule.ok()) return;
  for (auto index = schedule->order.rbegin(); index != schedule->order.rend(); ++index) {
    nodes.push_back(&graph.nodes[*index]);
    for (const Graph* inner : SubgraphsOf(graph.nodes[*index])) AddNodesBackwards(*inner, nodes);
  }
}

}  // namespace

Landmarks FindLandmarks(const Model& first, const Inference& first_inference, const Model& second,
                        const Inference& second_inference) {
  Landmarks landmarks;
  LandmarkFinder(first, first_inference, landmarks).Run();
  LandmarkFinder(second, second_inference, landmarks).Run();
  const absl::flat_hash_map<std::string, Tensor> others = StoredTensors(second);
  for (const auto& [name, tensor] : StoredTensors(first)) {
    if (const auto other = others.find(name); other != others.end())
      AddChangedRows(tensor, other->second, landmarks.rows);
  }
  return landmarks;
}

absl::flat_hash_map<std::string, Tensor> StoredTensors(const Model& model) {
  absl::flat_hash_map<std::string, Tensor> tensors;
  const auto add = [&](const Graph& graph) {
    for (const Constant& constant : graph.constants) tensors.try_emplace(constant.name, constant.tensor);
    for (const Node& node : graph.nodes) {
      const Constant* value = node.Is("Constant") && node.outputs.size() == 1 ? node.Get<Constant>("value") : nullptr;
      if (value != nullptr) tensors.try_emplace(node.outputs[0], value->tensor);
    }
  };
  ForEachGraph(model.graph, add);
  for (const Function& function : model.functions) ForEachGraph({.nodes = function.nodes}, add);
  return tensors;
}

std::vector<const Node*> NodesBackwards(const Graph& graph) {
  std::vector<const Node*> nodes;
  AddNodesBackwards(graph, nodes);
  return nodes;
}

bool KeepsElements(const Node& node, size_t port) {
  return node.Is("Concat") || (node.Is("Where") && port > 0) ||
         (port == 0 && IsOneOf(node, {"Cast", "Expand", "Flatten", "Gather", "GatherND", "Identity", "Pad", "Reshape",
                                      "Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"}));
}

bool Clamps(const Node& node) { return IsOneOf(node, {"Clip", "Max", "Min", "Relu", "ThresholdedRelu"}); }

}  // namespace untwist::internal
