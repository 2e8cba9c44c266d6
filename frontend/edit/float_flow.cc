#include "frontend/edit/float_flow.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "ir/ops/op.h"

namespace untwist::internal {
namespace {

using Step = FloatFlow::Step;

constexpr int kNoWire = -1;

struct Known {
  const Value* value = nullptr;
  int wire = kNoWire;
};

struct Level {
  Graph* graph;
  const Level* outer;
  absl::flat_hash_map<std::string, Known> names;

  Known Find(const std::string& name) const {
    for (const Level* level = this; level != nullptr; level = level->outer) {
      if (const auto found = level->names.find(name); found != level->names.end()) return found->second;
    }
    return {};
  }
};

class FlowBuilder {
 public:
  FlowBuilder(DataType type, const Model& model) : type_(type), opset_(model.opset()), ir_version_(model.ir_version) {}

  FloatFlow Build(Graph& graph, const InferredScope& scope) && {
    const Level level = Enter(graph, scope, nullptr);
    absl::flat_hash_map<std::string, Constant*> stored;
    for (Constant& constant : graph.constants) stored[constant.name] = &constant;
    for (Declaration& input : graph.inputs) {
      Constant* constant = stored[input.name];
      Step step = {constant != nullptr && ir_version_ < 4 ? Step::Kind::kConstant : Step::Kind::kInput, &graph};
      step.constant = constant;
      Connect(level, input, step, step.writes);
      Add(std::move(step));
    }
    AddContents(level, scope);
    for (Declaration& output : graph.outputs) {
      Step step = {Step::Kind::kOutput, &graph};
      Connect(level, output, step, step.reads);
      Add(std::move(step));
    }
    return std::move(flow_);
  }

 private:
  Level Enter(Graph& graph, const InferredScope& scope, const Level* outer) {
    flow_.graphs.push_back(&graph);
    Level level = {&graph, outer};
    const auto define = [&](const std::string& name) {
      const auto found = scope.values.find(name);
      if (found == scope.values.end() || level.names.contains(name)) return;
      const bool is_wire = found->second.type == type_;
      level.names[name] = {&found->second, is_wire ? static_cast<int>(flow_.wires.size()) : kNoWire};
      if (is_wire) flow_.wires.push_back({&found->second, &graph});
    };
    for (const Declaration& input : graph.inputs) define(input.name);
    for (const Constant& constant : graph.constants) define(constant.name);
    for (const SparseConstant& constant : graph.sparse_constants) define(constant.name);
    for (const Node& node : graph.nodes) std::ranges::for_each(node.outputs, define);
    return level;
  }

  void AddContents(const Level& level, const InferredScope& scope) {
    Graph& graph = *level.graph;
    for (Constant& constant : graph.constants) {
      const int wire = level.Find(constant.name).wire;
      if (wire == kNoWire || flow_.wires[wire].writer >= 0) continue;
      Add({.kind = Step::Kind::kConstant,
           .graph = &graph,
           .constant = &constant,
           .writes = {{wire, 0, &constant.name}}});
    }
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
      Node& node = graph.nodes[index];
      if (!AddControlFlow(node, index, level, scope)) AddNode(node, level);
    }
    for (Declaration& declared : graph.value_info) {
      const int wire = level.Find(declared.name).wire;
      if (wire != kNoWire) flow_.wires[wire].value_info.push_back(&declared);
    }
    for (const Annotation& annotation : graph.annotations) {
      Pin(level, annotation.value);
      for (const auto& [role, name] : annotation.parameters) Pin(level, name);
    }
  }

  void AddNode(Node& node, const Level& level) {
    Step step = {Step::Kind::kNode, level.graph, &node};
    step.is_opaque = FindOp(node, opset_) == nullptr || node.conduct != nullptr;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      step.operands.push_back(level.Find(node.inputs[i]).value);
      Connect(level, node.inputs[i], i, step, step.reads);
    }
    for (int i = 0; i < std::ssize(node.outputs); ++i) Connect(level, node.outputs[i], i, step, step.writes);
    for (const std::string& name : CapturesOf(node)) Pin(level, name);
    Add(std::move(step));
  }

  // False unless all bodies of `node` were inferred, which shows that they fit it.
  bool AddControlFlow(Node& node, int index, const Level& level, const InferredScope& scope) {
    std::vector<std::pair<GraphPtr*, const InferredScope*>> bodies;
    for (Attribute& attribute : node.attributes) {
      auto* body = std::get_if<GraphPtr>(&attribute.value);
      if (body != nullptr) bodies.emplace_back(body, scope.BodyOf(index, attribute.name));
      if (body != nullptr && bodies.back().second == nullptr) return false;
    }
    if (bodies.empty()) return false;

    const bool is_loop = node.Is("Loop");
    const size_t first_input = is_loop ? 2 : 0;
    const size_t first_output = is_loop ? 1 : 0;
    const size_t given = node.Is("If") ? 0 : node.inputs.size() - first_input;
    const size_t carried = given - (node.Is("Scan") ? node.GetOr<int64_t>("num_scan_inputs", 0) : 0);
    // Those of the inputs, and then those of the outputs that are not carried.
    std::vector<Step> steps(given + node.outputs.size() - carried, {Step::Kind::kPassage, level.graph, &node});
    const auto step_of_output = [&](size_t i) -> Step& { return steps[i < carried ? i : given + i - carried]; };
    for (size_t i = 0; i < given; ++i) Connect(level, node.inputs[first_input + i], 0, steps[i], steps[i].reads);
    for (const auto& [shared, inferred] : bodies) {
      const auto body = std::make_shared<Graph>(**shared);
      *shared = body;
      const Level inner = Enter(*body, *inferred, &level);
      AddContents(inner, *inferred);
      for (size_t i = 0; i < given; ++i) Connect(inner, body->inputs[first_input + i], steps[i], steps[i].writes);
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        Connect(inner, body->outputs[first_output + i], step_of_output(i), step_of_output(i).reads);
      }
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      Connect(level, node.outputs[i], 0, step_of_output(i), step_of_output(i).writes);
    }
    for (Step& step : steps) Add(std::move(step));
    return true;
  }

  static void Connect(const Level& level, std::string& name, int position, Step& step,
                      std::vector<FloatFlow::Port>& ports, Declaration* declaration = nullptr) {
    if (name.empty()) return;
    const Known known = level.Find(name);
    step.is_opaque |= known.value == nullptr || known.value->type == DataType::kUndefined;
    if (known.wire != kNoWire) ports.push_back({known.wire, position, &name, declaration});
  }

  static void Connect(const Level& level, Declaration& declared, Step& step, std::vector<FloatFlow::Port>& ports) {
    Connect(level, declared.name, 0, step, ports, &declared);
  }

  void Pin(const Level& level, const std::string& name) {
    if (const int wire = level.Find(name).wire; wire != kNoWire) flow_.wires[wire].is_pinned = true;
  }

  void Add(Step step) {
    if (step.reads.empty() && step.writes.empty()) return;
    for (const FloatFlow::Port& port : step.writes)
      flow_.wires[port.wire].writer = static_cast<int>(flow_.steps.size());
    flow_.steps.push_back(std::move(step));
  }

  DataType type_;
  int64_t opset_;
  int64_t ir_version_;
  FloatFlow flow_;
};

}  // namespace

FloatFlow FlowOf(DataType type, const InferredScope& scope, Model& model) {
  return FlowBuilder(type, model).Build(model.graph, scope);
}

}  // namespace untwist::internal
