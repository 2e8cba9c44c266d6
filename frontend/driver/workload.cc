#include "frontend/driver/workload.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "extract/target/graph_cost.h"
#include "frontend/driver/multiply_adds.h"
#include "frontend/driver/traffic.h"
#include "ir/control.h"
#include "ir/flow/body.h"
#include "ir/flow/calls.h"
#include "ir/names.h"
#include "ir/operation.h"

namespace untwist::internal {
namespace {

void Add(const Effort& part, double times, Effort& whole) {
  whole.nanoseconds += times * part.nanoseconds;
  whole.multiply_adds += times * part.multiply_adds;
  whole.moved_bytes += times * part.moved_bytes;
}

Effort SumOf(const std::vector<Effort>& efforts) {
  Effort sum;
  for (const Effort& effort : efforts) Add(effort, 1, sum);
  return sum;
}

// How often `node` runs its attribute `body`, if it runs at all.
double RunsOf(const Node& node, const Attribute& body, int64_t opset, const Inference& inference,
              const CostModel& costs) {
  std::vector<const Value*> operands;
  for (const std::string& name : node.inputs) operands.push_back(name.empty() ? nullptr : &inference.values.at(name));
  const Call call = {node, opset, operands};
  const Graph& graph = *std::get<GraphPtr>(body.value);
  if (node.Is("Scan")) {
    const std::optional<BodyArguments> arguments = ArgumentsOf(call, graph);
    return arguments && !arguments->steps.is_unknown() ? costs.Typical(arguments->steps) : 1;
  }
  const Value* first = call.input(0);
  if (first == nullptr) return 1;
  if (node.Is("If")) {
    const std::optional<int64_t> condition = OnlyElement(first->tensor, DataType::kBool);
    return !condition || (*condition != 0) == (body.name == "then_branch") ? 1 : 0;
  }
  const auto tensor_of = [&](const std::string& name) {
    const auto found = inference.values.find(name);
    return found == inference.values.end() ? std::nullopt : found->second.tensor;
  };
  if (call.input(1) != nullptr && !NeverBreaks(graph, tensor_of)) return 1;
  if (const std::optional<int64_t> trips = OnlyElement(first->tensor, DataType::kInt64)) return costs.Typical(*trips);
  const bool follows_sizes = first->symbolic && first->symbolic->size() == 1 && !first->symbolic->front().is_unknown();
  return follows_sizes ? costs.Typical(first->symbolic->front()) : 1;
}

Effort EffortOfControlFlow(const Node& node, const Model& model, const Inference& inference, const CostModel& cpu) {
  Effort dearest = {cpu.node};
  for (const Attribute& attribute : node.attributes) {
    const auto* graph = std::get_if<GraphPtr>(&attribute.value);
    if (graph == nullptr) continue;
    const absl::StatusOr<Body> body =
        Detach(model, inference, node, *graph, [](const std::string&, const Tensor&) { return true; });
    if (!body.ok()) continue;
    Effort effort = {cpu.node};
    Add(SumOf(EffortsOfNodes(body->model, body->inference, WithTypicalSizes(cpu, body->model, body->inference))),
        RunsOf(node, attribute, model.opset(), inference, cpu), effort);
    if (effort.nanoseconds > dearest.nanoseconds) dearest = effort;
  }
  return dearest;
}

// `prices` are those of the nodes under `cpu`.
std::vector<Effort> EffortsAt(const Model& model, const Inference& inference, CostModel cpu,
                              const std::vector<double>& prices) {
  cpu = WithReshapedSizes(std::move(cpu), model, inference);
  const std::vector<bool> is_constant = ConstantNodes(model, inference);
  std::vector<Effort> efforts(model.graph.nodes.size());
  for (size_t i = 0; i < efforts.size(); ++i) {
    const Node& node = model.graph.nodes[i];
    Effort& effort = efforts[i];
    if (!SubgraphsOf(node).empty()) {
      effort = EffortOfControlFlow(node, model, inference, cpu);
      continue;
    }
    effort.moved_bytes = MovedBytes(node, inference, cpu);
    if (is_constant[i]) continue;
    effort.multiply_adds = MultiplyAdds(node, inference, cpu);
    const bool are_priced = node.Is("Conv") || node.Is("MatMul") || node.Is("Gemm");
    effort.nanoseconds = prices[i] + (are_priced ? 0 : cpu.multiply_add * effort.multiply_adds);
  }
  return efforts;
}

std::vector<std::pair<std::string, int64_t>> AssumedSizes(const Model& model, const Inference& inference,
                                                          const CostModel& costs) {
  std::vector<std::pair<std::string, int64_t>> sizes;
  absl::flat_hash_set<std::string> seen;
  for (const Declaration& input : model.graph.inputs) {
    const std::optional<Shape>& shape = inference.values.at(input.name).shape;
    for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
      (*shape)[axis].ForEachSymbol([&](const Dim::Atom& symbol) {
        const auto found = costs.sizes.find(symbol.name);
        if (found != costs.sizes.end() && seen.insert(symbol.name).second) sizes.emplace_back(*found);
      });
    }
  }
  return sizes;
}

Workload WorkloadWith(const Model& model, const std::vector<Effort>& efforts) {
  Workload workload = {SumOf(efforts)};
  ForEachGraph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (!node.Is("Constant")) ++workload.operators[OperatorOf(node)];
    }
  });
  return workload;
}

std::optional<Workload> WorkloadWithoutCalls(const Model& model, const CostModel& costs) {
  if (model.functions.empty()) return std::nullopt;
  const Model inlined = InlineAllCalls(model);
  const absl::StatusOr<Inference> inference = Infer(inlined);
  if (!inference.ok()) return std::nullopt;
  return WorkloadWith(inlined, EffortsOfNodes(inlined, *inference, costs));
}

}  // namespace

Workload WorkloadOf(const Model& model, const Inference& inference, const CostModel& costs,
                    const std::vector<double>& prices) {
  std::optional<Workload> workload = WorkloadWithoutCalls(model, costs);
  if (!workload) {
    workload = WorkloadWith(model, PricesTime(costs) ? EffortsAt(model, inference, costs, prices)
                                                     : EffortsOfNodes(model, inference, costs));
  }
  workload->sizes = AssumedSizes(model, inference, costs);
  return *std::move(workload);
}

std::vector<Effort> EffortsOfNodes(const Model& model, const Inference& inference, const CostModel& costs) {
  CostModel cpu = *CostModel::Named("cpu");
  cpu.sizes = costs.sizes;
  cpu.other_size = costs.other_size;
  return EffortsAt(model, inference, cpu, CostsOfNodes(model, inference, cpu));
}

std::vector<bool> ConstantNodes(const Model& model, const Inference& inference) {
  std::vector<bool> is_constant(model.graph.nodes.size());
  absl::flat_hash_set<absl::string_view> computed;
  const auto is_known = [&](const std::string& name) {
    return name.empty() || inference.values.at(name).tensor.has_value() || computed.contains(name);
  };
  for (const int index : inference.order) {
    const Node& node = model.graph.nodes[index];
    if (node.inputs.empty()) is_constant[index] = node.Is("Constant");
    if (node.inputs.empty() || !std::ranges::all_of(node.inputs, is_known)) continue;
    const Op* op = FindOp(node, model.opset());
    if (op == nullptr || op->is_random != nullptr || !SubgraphsOf(node).empty()) continue;
    is_constant[index] = true;
    computed.insert(node.outputs.begin(), node.outputs.end());
  }
  return is_constant;
}

bool PricesTime(const CostModel& costs) {
  const CostModel cpu = *CostModel::Named("cpu");
  const auto is_same = [&](const auto& price) { return costs.*price.second == cpu.*price.second; };
  return costs.is_onnx_runtime && costs.surcharges.empty() && costs.preferred.empty() && costs.whole.empty() &&
         std::ranges::all_of(CostModel::kPrices, is_same);
}

}  // namespace untwist::internal
