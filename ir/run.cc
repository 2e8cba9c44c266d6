#include "ir/run.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "ir/attributes.h"
#include "ir/meaning.h"
#include "ir/ops/op.h"
#include "ir/schedule.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Subgraphs and functions that run more often, or deeper, are taken not to end.
constexpr int64_t kMaxGraphRuns = 1 << 20;
constexpr int kMaxDepth = 2 * kDeepestSubgraph;

// The values of one run of a graph.
struct Frame {
  const Frame* outer = nullptr;
  int64_t opset = 0;
  int depth = 0;
  const Function* function = nullptr;  // With `call`, if the graph is or lies in a function's body.
  const Node* call = nullptr;
  absl::flat_hash_map<std::string, Datum> values;

  Frame Inner() const { return {this, opset, depth + 1, function, call}; }

  // Nothing for the empty name.
  Datum Find(const std::string& name) const {
    for (const Frame* frame = this; frame != nullptr && !name.empty(); frame = frame->outer) {
      if (const auto found = frame->values.find(name); found != frame->values.end()) return found->second;
    }
    return {};
  }
};

Datum Inheriting(Datum datum, absl::Span<const Datum> sources) {
  for (const Datum& source : sources) datum.Inherit(source);
  return datum;
}

int64_t BytesIn(const Datum& datum) {
  int64_t bytes = 0;
  for (const Tensor& tensor : datum.tensors) bytes += std::ssize(tensor.bytes());
  return bytes;
}

Data VaryingIf(Data data, bool varies) {
  for (Datum& datum : data) datum.varies |= varies;
  return data;
}

// What a body gave in each step, for the outputs that collect that.
class Steps {
 public:
  explicit Steps(size_t outputs) : outputs_(outputs, {Datum::Kind::kSequence}) {}

  // Appends to each output its value in one step. Those are at the end of `results`.
  absl::Status Add(const Data& results) {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Datum& result = results[results.size() - outputs_.size() + i];
      if (result.tensor() == nullptr) return Invalid("a result of the body is no tensor");
      outputs_[i].tensors.push_back(*result.tensor());
      outputs_[i].Inherit(result);
    }
    return absl::OkStatus();
  }

  const Data& sequences() const { return outputs_; }

  // `state`, and then each output stacked along its entry of `axes`, backwards if that of `directions` is 1.
  absl::StatusOr<Data> StackedAfter(Data state, Ints axes = {}, Ints directions = {}) && {
    axes.resize(outputs_.size());
    directions.resize(outputs_.size());
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (directions[i] != 0) std::ranges::reverse(outputs_[i].tensors);
      ASSIGN_OR_RETURN(Tensor whole, Concatenate(std::move(outputs_[i].tensors), axes[i], /*is_new=*/true));
      state.push_back(Inheriting(Datum::Of(std::move(whole)), {&outputs_[i], 1}));
    }
    return state;
  }

 private:
  Data outputs_;
};

class Runner {
 public:
  Runner(const Model& model, const RunHooks& hooks) : model_(model), hooks_(hooks) {}

  // `frame` holds the inputs that are fed.
  absl::StatusOr<Data> RunGraph(const Graph& graph, Frame frame) {
    if (++graph_runs_ > kMaxGraphRuns) return Unsupported("bodies ran more than ", kMaxGraphRuns, " times");
    if (frame.depth > kMaxDepth) return Unsupported("calls nest deeper than ", kMaxDepth);
    if (!graph.sparse_constants.empty()) return Unsupported("cannot read sparse constants");
    if (!schedules_.contains(&graph)) {
      ASSIGN_OR_RETURN(schedules_[&graph], ScheduleOf(graph, frame.outer != nullptr));
      if (hooks_.stand_in) KeepUnknownNodes(graph, schedules_[&graph]);
    }
    const Schedule& schedule = schedules_[&graph];
    for (const Constant& constant : graph.constants) {
      frame.values.try_emplace(constant.name, Datum::Of(constant.tensor));
    }
    for (const Declaration& input : graph.inputs) {
      if (!frame.values.contains(input.name)) return Invalid("input ", Quoted(input.name), " is not fed");
    }
    absl::flat_hash_map<absl::string_view, int> uses;
    for (const Declaration& output : graph.outputs) ++uses[output.name];
    for (const int index : schedule.order) {
      for (const std::string& name : schedule.reads[index]) uses[name] += schedule.live[index] ? 1 : 0;
    }
    const int64_t held_outside = held_bytes_;
    absl::flat_hash_map<absl::string_view, int64_t> bytes;
    for (const int index : schedule.order) {
      if (!schedule.live[index]) continue;
      const Node& node = graph.nodes[index];
      const absl::Status status = frame.function != nullptr
                                      ? RunNode(WithArguments(node, *frame.function, *frame.call), graph, frame)
                                      : RunNode(node, graph, frame);
      if (!status.ok()) return At(DescribeNode(node, index), status);
      for (const std::string& name : node.outputs) {
        if (!name.empty()) held_bytes_ += bytes[name] = BytesIn(frame.values.at(name));
      }
      for (const std::string& name : schedule.reads[index]) {
        if (--uses[name] > 0) continue;
        frame.values.erase(name);
        held_bytes_ -= bytes[name];
      }
    }
    held_bytes_ = held_outside;
    Data outputs;
    for (const Declaration& output : graph.outputs) outputs.push_back(frame.Find(output.name));
    return outputs;
  }

 private:
  // An operator of another domain may do more than compute its results, so it runs even if nothing reads them.
  void KeepUnknownNodes(const Graph& graph, Schedule& schedule) const {
    absl::flat_hash_set<absl::string_view> wanted;
    for (auto index = schedule.order.rbegin(); index != schedule.order.rend(); ++index) {
      const Node& node = graph.nodes[*index];
      const bool is_unknown = !node.IsStandard() && FunctionOf(node) == nullptr;
      const auto is_wanted = [&](const std::string& name) { return wanted.contains(name); };
      if (schedule.live[*index] || (!is_unknown && std::ranges::none_of(node.outputs, is_wanted))) continue;
      schedule.live[*index] = true;
      wanted.insert(schedule.reads[*index].begin(), schedule.reads[*index].end());
    }
  }

  absl::Status RunNode(const Node& node, const Graph& graph, Frame& frame) {
    Data inputs;
    for (const std::string& name : node.inputs) inputs.push_back(frame.Find(name));
    ASSIGN_OR_RETURN(Data outputs, Results({node, graph, frame.opset, inputs, held_bytes_}, frame));
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (i >= outputs.size()) return Unsupported("output ", i, " is not computed");
      frame.values[node.outputs[i]] = std::move(outputs[i]);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Data> Results(const RunningNode& running, const Frame& frame) {
    const Node& node = running.node;
    if (node.meaning != nullptr) return RunMeaning(running, frame);
    if (const Function* function = FunctionOf(node)) return RunCall(running, *function, frame);
    if (node.Is("If")) return RunIf(running, frame);
    if (node.Is("Loop")) return RunLoop(running, frame);
    if (node.Is("Scan") && running.opset >= 9) return RunScan(running, frame);
    if (node.Is("SequenceMap")) return RunSequenceMap(running, frame);
    if (!SubgraphsOf(node).empty()) return Unsupported("cannot tell how this operator runs its subgraph");
    if (std::optional<absl::StatusOr<Datum>> result = EvaluateContainer(node, running.inputs)) {
      RETURN_IF_ERROR(result->status());
      return Data{Inheriting(**std::move(result), running.inputs)};
    }
    return RunOperator(running);
  }

  absl::StatusOr<Data> RunOperator(const RunningNode& running) const {
    if (hooks_.before) RETURN_IF_ERROR(hooks_.before(running));
    std::vector<const Tensor*> inputs;
    for (const Datum& input : running.inputs) inputs.push_back(input.tensor());
    absl::StatusOr<Tensors> tensors = Evaluate(running.node, running.opset, inputs);
    const bool stands_in = absl::IsUnimplemented(tensors.status()) && hooks_.stand_in;
    if (stands_in) tensors = hooks_.stand_in(running);
    RETURN_IF_ERROR(tensors.status());
    // The operands whose elements are read.
    absl::Span<const Datum> sources = running.inputs;
    if (running.node.Is("Shape") || running.node.Is("Size")) sources = {};
    if (running.node.Is("CastLike")) sources = sources.subspan(0, 1);
    Data outputs;
    for (Tensor& tensor : *tensors) outputs.push_back(Inheriting(Datum::Of(std::move(tensor)), sources));
    outputs = VaryingIf(std::move(outputs), stands_in);
    if (hooks_.after) hooks_.after(running, outputs);
    return outputs;
  }

  const Function* FunctionOf(const Node& node) const {
    if (node.IsStandard()) return nullptr;
    const auto found = std::ranges::find_if(model_.functions, [&](const Function& function) {
      return function.name == node.op && function.domain == node.domain && function.overload == node.overload;
    });
    return found != model_.functions.end() ? &*found : nullptr;
  }

  absl::StatusOr<Data> RunMeaning(const RunningNode& running, const Frame& caller) {
    const Graph& meaning = *running.node.meaning;
    Frame frame = {nullptr, OpsetOfMeaning(meaning), caller.depth + 1};
    for (size_t i = 0; i < running.inputs.size(); ++i) frame.values[meaning.inputs[i].name] = running.inputs[i];
    return RunGraph(meaning, std::move(frame));
  }

  absl::StatusOr<Data> RunCall(const RunningNode& running, const Function& function, const Frame& caller) {
    if (running.inputs.size() > function.inputs.size()) return Invalid("the function has fewer inputs");
    const auto [entry, is_new] = bodies_.try_emplace(&function);
    Graph& body = entry->second;
    if (is_new) {
      body = {.nodes = function.nodes, .value_info = function.value_info};
      for (const std::string& name : function.inputs) body.inputs.push_back({name});
      for (const std::string& name : function.outputs) body.outputs.push_back({name});
    }
    const int64_t own = StandardVersion(function.opsets);
    Frame frame = {nullptr, own != 0 ? own : caller.opset, caller.depth + 1, &function, &running.node};
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      frame.values[function.inputs[i]] = i < running.inputs.size() ? running.inputs[i] : Datum();
    }
    return RunGraph(body, std::move(frame));
  }

  absl::StatusOr<Data> RunSubgraph(const Node& node, absl::string_view attribute, const Data& inputs, size_t outputs,
                                   const Frame& outer) {
    const GraphPtr* graph = node.Get<GraphPtr>(attribute);
    if (graph == nullptr) return Invalid(attribute, " is missing");
    if ((*graph)->inputs.size() != inputs.size()) return Invalid(attribute, " must have ", inputs.size(), " inputs");
    if ((*graph)->outputs.size() != outputs) return Invalid(attribute, " must have ", outputs, " outputs");
    Frame frame = outer.Inner();
    for (size_t i = 0; i < inputs.size(); ++i) frame.values[(*graph)->inputs[i].name] = inputs[i];
    absl::StatusOr<Data> results = RunGraph(**graph, std::move(frame));
    return results.ok() ? results : At(attribute, results.status());
  }

  absl::StatusOr<Data> RunIf(const RunningNode& running, const Frame& frame) {
    if (running.inputs.size() != 1) return Invalid("takes one input");
    ASSIGN_OR_RETURN(const int64_t condition, ScalarOf(running.inputs[0], DataType::kBool, "the condition"));
    const bool first = hooks_.branch ? hooks_.branch(running, condition != 0) : condition != 0;
    ASSIGN_OR_RETURN(Data outputs, RunSubgraph(running.node, first ? "then_branch" : "else_branch", {},
                                               running.node.outputs.size(), frame));
    return VaryingIf(std::move(outputs), running.inputs[0].varies);
  }

  absl::StatusOr<Data> RunLoop(const RunningNode& running, const Frame& frame) {
    const size_t outputs = running.node.outputs.size();
    if (running.inputs.size() < 2) return Invalid("an input is missing");
    const size_t carried = running.inputs.size() - 2;
    if (outputs < carried) return Invalid("has fewer outputs than carried values");
    int64_t trips = std::numeric_limits<int64_t>::max();
    if (running.inputs[0].kind != Datum::Kind::kNothing) {
      ASSIGN_OR_RETURN(trips, ScalarOf(running.inputs[0], DataType::kInt64, "the trip count"));
    }
    Data state = running.inputs;  // The body's inputs: the iteration, the condition and the carried values.
    const bool has_condition = state[1].kind != Datum::Kind::kNothing;
    if (!has_condition) state[1] = Datum::Of(Tensor::From(DataType::kBool, {}, Ints{1}));
    ASSIGN_OR_RETURN(const int64_t starts, ScalarOf(state[1], DataType::kBool, "the condition"));
    const bool enters = trips > 0 && starts != 0;
    if (hooks_.branch && hooks_.branch(running, enters) && !enters) {
      trips = 1;
      state[1].tensors[0] = Tensor::From(DataType::kBool, state[1].tensors[0].dims(), Ints{1});
    }
    Steps steps(outputs - carried);
    for (int64_t iteration = 0; iteration < trips; ++iteration) {
      ASSIGN_OR_RETURN(const int64_t condition, ScalarOf(state[1], DataType::kBool, "the condition"));
      if (condition == 0 && !has_condition) return Unsupported("runtimes differ on a condition that is left out");
      if (condition == 0) break;
      state[0] = Datum::Of(Tensor::From(DataType::kInt64, {}, Ints{iteration}));
      ASSIGN_OR_RETURN(const Data results, RunSubgraph(running.node, "body", state, outputs + 1, frame));
      std::copy_n(results.begin(), carried + 1, state.begin() + 1);
      RETURN_IF_ERROR(steps.Add(results));
    }
    ASSIGN_OR_RETURN(Data results, std::move(steps).StackedAfter({state.begin() + 2, state.end()}));
    return VaryingIf(std::move(results), running.inputs[0].varies || state[1].varies);
  }

  // Runs the body on each element of the inputs that are sequences, and feeds back its first `carried` results.
  absl::StatusOr<Steps> RunOver(const Node& node, const Data& inputs, Data& carried, const Frame& frame) {
    if (inputs.empty() || inputs[0].kind != Datum::Kind::kSequence) return Invalid("there is nothing to run over");
    if (node.outputs.size() < carried.size()) return Invalid("has fewer outputs than carried values");
    const size_t length = inputs[0].tensors.size();
    Steps steps(node.outputs.size() - carried.size());
    for (size_t step = 0; step < length; ++step) {
      Data arguments = carried;
      for (const Datum& input : inputs) {
        const bool is_sequence = input.kind == Datum::Kind::kSequence;
        if (is_sequence && input.tensors.size() != length) return Invalid("the inputs differ in length");
        arguments.push_back(is_sequence ? Inheriting(Datum::Of(input.tensors[step]), {&input, 1}) : input);
      }
      ASSIGN_OR_RETURN(const Data results, RunSubgraph(node, "body", arguments, node.outputs.size(), frame));
      std::copy_n(results.begin(), carried.size(), carried.begin());
      RETURN_IF_ERROR(steps.Add(results));
    }
    return steps;
  }

  absl::StatusOr<Data> RunSequenceMap(const RunningNode& running, const Frame& frame) {
    Data none;
    ASSIGN_OR_RETURN(const Steps steps, RunOver(running.node, running.inputs, none, frame));
    return steps.sequences();
  }

  absl::StatusOr<Data> RunScan(const RunningNode& running, const Frame& frame) {
    const Node& node = running.node;
    const auto count = node.GetOr<int64_t>("num_scan_inputs", 0);
    if (count < 1 || count > std::ssize(running.inputs)) return Invalid("num_scan_inputs is ", count);
    Data state(running.inputs.begin(), running.inputs.end() - count);
    Data scanned(running.inputs.end() - count, running.inputs.end());
    Ints axes = node.GetOr("scan_input_axes", Ints{});
    Ints directions = node.GetOr("scan_input_directions", Ints{});
    axes.resize(count);
    directions.resize(count);
    for (int64_t i = 0; i < count; ++i) {
      if (scanned[i].tensor() == nullptr) return Invalid("a scanned input is no tensor");
      ASSIGN_OR_RETURN(scanned[i].tensors, Unstack(*scanned[i].tensor(), axes[i]));
      scanned[i].kind = Datum::Kind::kSequence;
      if (directions[i] != 0) std::ranges::reverse(scanned[i].tensors);
    }
    ASSIGN_OR_RETURN(Steps steps, RunOver(node, scanned, state, frame));
    return std::move(steps).StackedAfter(std::move(state), node.GetOr("scan_output_axes", Ints{}),
                                         node.GetOr("scan_output_directions", Ints{}));
  }

  const Model& model_;
  const RunHooks& hooks_;
  int64_t graph_runs_ = 0;
  int64_t held_bytes_ = 0;
  std::map<const Graph*, Schedule> schedules_;
  std::map<const Function*, Graph> bodies_;
};

}  // namespace

absl::StatusOr<Data> RunModel(const Model& model, const absl::flat_hash_map<std::string, Datum>& feeds,
                              const RunHooks& hooks) {
  Frame frame = {.opset = model.opset()};
  for (const Declaration& input : model.graph.inputs) {
    const auto found = feeds.find(input.name);
    if (found != feeds.end()) frame.values.insert(*found).first->second.varies = true;
  }
  return Runner(model, hooks).RunGraph(model.graph, std::move(frame));
}

absl::StatusOr<std::vector<Tensor>> RunModel(const Model& model, const Feeds& feeds) {
  absl::flat_hash_map<std::string, Datum> data;
  for (const auto& [name, tensor] : feeds) data[name] = Datum::Of(tensor);
  ASSIGN_OR_RETURN(const Data outputs, RunModel(model, data, {}));
  Tensors tensors;
  for (const Datum& output : outputs) {
    if (output.tensor() == nullptr) return Unsupported("output ", tensors.size(), " is no tensor");
    tensors.push_back(*output.tensor());
  }
  return tensors;
}

}  // namespace untwist::internal
