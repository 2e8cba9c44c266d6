#include "ir/infer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "ir/callees.h"
#include "ir/control.h"
#include "ir/declared.h"
#include "ir/infer_scopes.h"
#include "ir/inference/bodies.h"
#include "ir/inference/containers.h"
#include "ir/inference/hints.h"
#include "ir/inference/ties.h"
#include "ir/meaning.h"
#include "ir/names.h"
#include "ir/ops/op.h"
#include "ir/ops/support.h"
#include "ir/ops/table.h"
#include "ir/schedule.h"
#include "ir/twins.h"

namespace untwist::internal {
namespace {

// Facts and ties found late in a graph can settle sizes early in it, which can yield more of both.
constexpr int kMaxPasses = 5;

// Calls within calls and loops within loops multiply, and a function may call itself. Past these limits on one pass,
// nothing is known of the results of a body.
constexpr int64_t kMaxInnerWork = 500'000;
constexpr int kMaxScopeDepth = 2 * kDeepestSubgraph;

// Limits on what is evaluated during inference.
constexpr int64_t kMaxEagerElements = 1024;
constexpr int64_t kMaxEagerInputBytes = 1 << 16;

// The values of one graph.
struct Scope {
  Hints hints;
  int64_t opset;
  bool always_runs = true;
  int depth = 0;
  Scope* outer = nullptr;  // Whose values it may read.
  absl::flat_hash_map<std::string, Value> values;
  std::optional<Twins> twins;     // In the main graph.
  InferredScope* kept = nullptr;  // If given, it gets the bodies, and then the values.
  int node = 0;                   // The index of the one being inferred.

  bool is_main() const { return depth == 0; }

  // Scheduling the outermost graph has shown that every name is defined, so this is null only for one that is left out.
  Value* Find(const std::string& name) {
    for (Scope* scope = this; scope != nullptr && !name.empty(); scope = scope->outer) {
      if (const auto found = scope->values.find(name); found != scope->values.end()) return &found->second;
    }
    return nullptr;
  }
};

absl::Status CheckSize(const Shape& shape) {
  if (shape.size() > kMaxRank) return Invalid("rank ", shape.size(), " is above the limit of ", kMaxRank);
  Ints fixed;
  for (const Dim& dim : shape) {
    if (!dim.is_constant()) continue;
    if (dim.constant() < 0) return Invalid("shape ", ToString(shape), " has a negative size");
    fixed.push_back(dim.constant());
  }
  return CountElements(fixed) ? absl::OkStatus() : Invalid("shape ", ToString(shape), " has too many elements");
}

bool IsWorthEvaluating(const Op& op, const Call& call, const Values& outputs) {
  if (op.evaluate == nullptr || IsVendors(op) || call.node.Is("DequantizeLinear")) return false;
  int64_t bytes = 0;
  for (const Value* input : call.inputs) {
    if (input == nullptr) continue;
    if (!input->tensor || (bytes += input->tensor->StoredBytes()) > kMaxEagerInputBytes) return false;
  }
  bool missing = false;
  for (const Value& output : outputs) {
    const std::optional<Ints> dims = output.shape ? ToInts(*output.shape) : std::nullopt;
    const std::optional<int64_t> count = dims ? CountElements(*dims) : std::nullopt;
    if (!count || *count > kMaxEagerElements) return false;
    missing |= !output.tensor;
  }
  return missing && (op.is_random == nullptr || !op.is_random(call));
}

// What the row says, with the contents if they are cheap to compute.
absl::StatusOr<Values> InferKnown(const Op& op, const Call& call) {
  absl::StatusOr<Values> outputs = op.infer(call);
  if (absl::IsUnimplemented(outputs.status())) return Values(call.node.outputs.size());
  if (!outputs.ok()) return outputs;
  outputs->resize(call.node.outputs.size());
  if (!IsWorthEvaluating(op, call, *outputs)) return outputs;
  std::vector<const Tensor*> inputs;
  inputs.reserve(call.inputs.size());
  for (const Value* input : call.inputs) inputs.push_back(input != nullptr ? &*input->tensor : nullptr);
  const absl::StatusOr<Tensors> tensors = Evaluate(call.node, call.opset, inputs);
  for (size_t i = 0; tensors.ok() && i < std::min(tensors->size(), outputs->size()); ++i) {
    if (!call.node.outputs[i].empty()) (*outputs)[i] = Value::Of((*tensors)[i]);
  }
  return outputs;
}

// Makes Unknown each size that holds a symbol numbered `first` or higher.
void ForgetSymbols(Value& value, int first) {
  for (std::optional<std::vector<Dim>>* dims : {&value.shape, &value.symbolic}) {
    if (!*dims) continue;
    for (Dim& dim : **dims) {
      bool found = false;
      dim.ForEachSymbol([&](const Dim::Atom& symbol) { found |= symbol.id >= first; });
      if (found) dim = Dim::Unknown();
    }
  }
  if (value.elements == nullptr) return;
  Values elements = *value.elements;
  for (Value& element : elements) ForgetSymbols(element, first);
  value.elements = std::make_shared<const Values>(std::move(elements));
}

Values OperandsOf(const Call& call) {
  Values operands;
  for (const Value* input : call.inputs) operands.push_back(input != nullptr ? *input : Value());
  return operands;
}

const std::string& AttributeHolding(const Node& node, const Graph& body) {
  const auto holds_it = [&](const Attribute& attribute) {
    const auto* graph = std::get_if<GraphPtr>(&attribute.value);
    return graph != nullptr && graph->get() == &body;
  };
  return std::ranges::find_if(node.attributes, holds_it)->name;
}

// The rank of each value that a Transpose is sure to read, and the type that is declared of what comes of it.
absl::flat_hash_map<std::string, Value> OutlinesByTransposes(const Graph& graph, const Schedule& schedule,
                                                             const Scope& scope) {
  absl::flat_hash_map<std::string, Value> outlines;
  for (auto index = schedule.order.rbegin(); index != schedule.order.rend(); ++index) {
    const Node& node = graph.nodes[*index];
    const Ints* perm =
        schedule.live[*index] && IsPlain(node, "Transpose", scope.opset) ? node.Get<Ints>("perm") : nullptr;
    if (perm == nullptr || perm->size() > kMaxRank || node.inputs.size() != 1 || node.outputs.size() != 1) continue;
    const auto later = outlines.find(node.outputs[0]);
    const DataType type = later != outlines.end() ? later->second.type : scope.hints.OutlineOf(node.outputs[0]).type;
    outlines.try_emplace(node.inputs[0], Value{type, UnknownShape(perm->size())});
  }
  return outlines;
}

class Inferrer {
 public:
  Inferrer(const Model& model, bool uses_declared_sizes, InferredScope* kept)
      : model_(model),
        kept_(kept),
        callees_(model),
        uses_declared_sizes_(uses_declared_sizes),
        ties_(model.graph.inputs),
        next_symbol_(ties_.symbols()) {}

  absl::StatusOr<Inference> Run() {
    ASSIGN_OR_RETURN(Schedule schedule, ScheduleOf(model_.graph, /*nested=*/false));
    for (pass_ = 1;; ++pass_) {
      const size_t known = facts_.size();
      earlier_ties_ = ties_.count();
      inner_work_ = 0;
      Scope scope{Hints(model_.graph, uses_declared_sizes_), model_.opset()};
      scope.twins.emplace(scope.values, scope.opset);
      scope.kept = kept_;
      if (kept_ != nullptr) kept_->bodies.clear();
      RETURN_IF_ERROR(DefineInputs(scope));
      const absl::Status status = InferGraph(model_.graph, schedule, scope);
      has_used_declared_sizes_ |= scope.hints.has_used_sizes();
      RETURN_IF_ERROR(status);
      if ((facts_.size() == known && ties_.count() == earlier_ties_) || pass_ == kMaxPasses) {
        return Inference{std::move(scope.values), std::move(schedule.order), std::move(schedule.live),
                         std::move(facts_)};
      }
    }
  }

  bool has_used_declared_sizes() const { return has_used_declared_sizes_; }

 private:
  // The symbol for dimension `axis` of the value `name`. In the main graph it is the same in every pass, so that facts
  // about it stay true.
  Dim SymbolFor(const std::string& name, int axis, Scope& scope) {
    const std::string& first = scope.twins ? scope.twins->FirstLike(name) : name;
    int id = next_symbol_;
    if (scope.is_main()) id = symbols_.try_emplace({first, axis}, id).first->second;
    if (id == next_symbol_) ++next_symbol_;
    scope.hints.NoteSymbol(id, name, axis);
    return Dim::Symbol(id, absl::StrCat(first, ".", axis), /*from_input=*/false);
  }

  absl::Status DefineInputs(Scope& scope) {
    for (size_t i = 0; i < model_.graph.inputs.size(); ++i) {
      const std::string& name = model_.graph.inputs[i].name;
      Value& value = scope.values[name] = ties_.input(i);
      ties_.Apply(value);
      if (value.shape) RETURN_IF_ERROR(At("input " + Quoted(name), CheckSize(*value.shape)));
    }
    return absl::OkStatus();
  }

  // Adds the constants of `graph` and the results of its nodes to `scope`, which holds its inputs.
  absl::Status InferGraph(const Graph& graph, const Schedule& schedule, Scope& scope) {
    for (const Constant& constant : graph.constants) {
      const auto [entry, added] = scope.values.try_emplace(constant.name);
      if (added || model_.ir_version < 4) entry->second = Value::Of(constant.tensor);
    }
    for (const SparseConstant& constant : graph.sparse_constants) scope.values.try_emplace(constant.name);
    const absl::flat_hash_map<std::string, Value> outlines = OutlinesByTransposes(graph, schedule, scope);
    for (const int index : schedule.order) {
      const Node& node = graph.nodes[index];
      const bool live = schedule.live[index];
      scope.node = index;
      absl::StatusOr<Values> outputs = InferNode(node, scope, live && scope.always_runs);
      if (!outputs.ok() && live) return At(DescribeNode(node, index), outputs.status());
      if (scope.twins && live) scope.twins->Add(node);
      outputs = std::move(outputs).value_or(Values());
      outputs->resize(node.outputs.size());
      for (size_t i = 0; i < outputs->size(); ++i) {
        Value& output = (*outputs)[i];
        if (const auto found = output.shape ? outlines.end() : outlines.find(node.outputs[i]);
            found != outlines.end()) {
          output.shape = found->second.shape;
          if (output.type == DataType::kUndefined) output.type = found->second.type;
        }
        Define(node.outputs[i], std::move(output), scope);
      }
    }
    return absl::OkStatus();
  }

  void Define(const std::string& name, Value known, Scope& scope) {
    if (name.empty()) return;
    Value& value = scope.values[name] = std::move(known);
    for (int axis = 0; value.shape && axis < value.shape->size(); ++axis) {
      Dim& dim = (*value.shape)[axis];
      dim = AsSize(dim);
      if (dim.is_unknown()) dim = SymbolFor(name, axis, scope);
    }
  }

  absl::StatusOr<Values> InferNode(const Node& node, Scope& scope, bool always_runs) {
    std::vector<const Value*> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs) inputs.push_back(scope.Find(name));
    const Call call = {node, scope.opset, inputs, always_runs && scope.is_main() ? &facts_ : nullptr};
    const Op* op = FindOp(node, scope.opset);
    // A tie counts at once, so that one pass finds those of all layers. The last pass must leave none half applied.
    const int ties = ties_.count();
    if (ties > earlier_ties_) ApplyTies(node, scope);
    if (op != nullptr && always_runs && pass_ < kMaxPasses) ties_.Learn(call);
    if (ties_.count() > ties) ApplyTies(node, scope);
    ASSIGN_OR_RETURN(Values outputs, InferResults(op, call, scope, always_runs));
    for (const Value& output : outputs) {
      if (output.shape) RETURN_IF_ERROR(CheckSize(*output.shape));
    }
    return outputs;
  }

  void ApplyTies(const Node& node, Scope& scope) {
    for (const std::string& name : node.inputs) {
      if (Value* operand = scope.Find(name)) ties_.Apply(*operand);
    }
  }

  absl::StatusOr<Values> InferResults(const Op* op, const Call& call, Scope& scope, bool always_runs) {
    const Node& node = call.node;
    std::optional<Values> outputs;
    if (std::optional<Value> result = InferSequenceOperator(call)) {
      outputs = Values{*std::move(result)};
    } else if (op != nullptr) {
      ASSIGN_OR_RETURN(outputs, InferKnown(*op, call));
      if (!IsVendors(*op)) return *std::move(outputs);
    } else if (node.meaning != nullptr) {
      Scope inner = InnerScope(*node.meaning, scope);
      inner.opset = OpsetOfMeaning(*node.meaning);
      // A definition may cover only some uses of its operator.
      const absl::StatusOr<Values> results = InferInner(*node.meaning, OperandsOf(call), std::move(inner));
      if (results.ok()) outputs = Values{WithoutContents(results->front())};
    } else if (const Function* function = callees_.Find(node)) {
      outputs = InferCall(*function, call, scope, always_runs);
    } else {
      outputs = InferFlow(call, scope);
    }
    if (!outputs) return scope.hints.ResultsOf(call);
    // The declaration of an If may be that of the one branch that was traced.
    for (size_t i = 0; i < node.outputs.size() && !node.Is("If"); ++i) {
      Value& output = (*outputs)[i];
      if (output.type == DataType::kUndefined && output.elements == nullptr)
        output = scope.hints.OutlineOf(node.outputs[i]);
    }
    return *std::move(outputs);
  }

  std::optional<Values> InferFlow(const Call& call, Scope& scope) {
    const auto infer_body = [&](const Graph& body, const Values& inputs) {
      Scope inner = InnerScope(body, scope);
      auto kept = scope.kept != nullptr ? std::make_unique<InferredScope>() : nullptr;
      inner.kept = kept.get();
      absl::StatusOr<Values> outputs = InferInner(body, inputs, std::move(inner));
      // The last guess at a body's inputs is the one that holds of every run.
      if (kept != nullptr) {
        scope.kept->bodies[{scope.node, AttributeHolding(call.node, body)}] =
            kept->values.empty() ? nullptr : std::move(kept);
      }
      return std::move(outputs).value_or(Values(body.outputs.size()));
    };
    const auto tensor_of = [&](const std::string& name) {
      const Value* value = scope.Find(name);
      return value != nullptr ? value->tensor : std::nullopt;
    };
    return InferControlFlow(call, infer_body, tensor_of);
  }

  Values InferCall(const Function& function, const Call& call, Scope& caller, bool always_runs) {
    if (inner_work_ > kMaxInnerWork) return Values(function.outputs.size());
    Renaming left_out;
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      if (call.input(i) == nullptr) left_out[function.inputs[i]] = "";
    }
    Graph body = BodyOfCall(function, call.node);
    body.value_info = function.value_info;
    if (!left_out.empty()) body = Renamed(std::move(body), left_out);
    std::erase_if(body.inputs, [](const Declaration& input) { return input.name.empty(); });
    Values inputs;
    for (const Value* input : call.inputs) {
      if (input != nullptr) inputs.push_back(*input);
    }
    const int64_t opset = StandardVersion(function.opsets);
    Scope scope{Hints(body, /*uses_sizes=*/false), opset != 0 ? opset : caller.opset, always_runs, caller.depth + 1};
    return InferInner(body, inputs, std::move(scope)).value_or(Values(function.outputs.size()));
  }

  // A body has one declaration for all its runs, so only types and ranks are taken from there.
  static Scope InnerScope(const Graph& body, Scope& outer) {
    return {Hints(body, /*uses_sizes=*/false), outer.opset, /*always_runs=*/false, outer.depth + 1, &outer};
  }

  // The outputs of `graph`, in the symbols of the graphs around it.
  absl::StatusOr<Values> InferInner(const Graph& graph, const Values& inputs, Scope scope) {
    inner_work_ += std::ssize(graph.nodes) + 1;
    if (inner_work_ > kMaxInnerWork || scope.depth > kMaxScopeDepth || inputs.size() != graph.inputs.size()) {
      return Values(graph.outputs.size());
    }
    ASSIGN_OR_RETURN(const Schedule schedule, ScheduleOf(graph, /*nested=*/scope.outer != nullptr));
    const int first_symbol = next_symbol_;
    for (size_t i = 0; i < inputs.size(); ++i) Define(graph.inputs[i].name, inputs[i], scope);
    RETURN_IF_ERROR(InferGraph(graph, schedule, scope));
    Values outputs;
    for (const Declaration& output : graph.outputs)
      ForgetSymbols(outputs.emplace_back(*scope.Find(output.name)), first_symbol);
    if (scope.kept != nullptr) {
      scope.kept->values = std::move(scope.values);
      scope.kept->first_symbol = first_symbol;
    }
    return outputs;
  }

  const Model& model_;
  InferredScope* kept_;
  const Callees callees_;
  const bool uses_declared_sizes_;
  bool has_used_declared_sizes_ = false;
  Facts facts_;
  Ties ties_;
  absl::flat_hash_map<std::pair<std::string, int>, int> symbols_;
  int next_symbol_;
  int pass_ = 0;
  int earlier_ties_ = 0;  // Those of earlier passes.
  int64_t inner_work_ = 0;
};

bool HasFalseDeclaration(const Graph& graph, const Inference& inference) {
  const auto is_false = [&](const Declaration& declaration) {
    const auto found = inference.values.find(declaration.name);
    return found != inference.values.end() && Contradicts(declaration, found->second);
  };
  return std::ranges::any_of(graph.outputs, is_false) || std::ranges::any_of(graph.value_info, is_false);
}

absl::StatusOr<Inference> InferKeeping(const Model& model, InferredScope* kept) {
  Inferrer trusting(model, /*uses_declared_sizes=*/true, kept);
  absl::StatusOr<Inference> inference = trusting.Run();
  // Where one declaration is caught out, the inputs have changed since all of them were written.
  const bool is_misled =
      trusting.has_used_declared_sizes() && (!inference.ok() || HasFalseDeclaration(model.graph, *inference));
  if (is_misled) return Inferrer(model, /*uses_declared_sizes=*/false, kept).Run();
  return inference;
}

}  // namespace

absl::StatusOr<Inference> Infer(const Model& model) { return InferKeeping(model, nullptr); }

absl::StatusOr<InferredScope> InferScopes(const Model& model) {
  InferredScope scope;
  ASSIGN_OR_RETURN(Inference inference, InferKeeping(model, &scope));
  scope.values = std::move(inference.values);
  return scope;
}

}  // namespace untwist::internal
