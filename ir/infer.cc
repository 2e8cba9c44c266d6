#include "ir/infer.h"

#include <algorithm>
#include <utility>

#include "ir/declared.h"
#include "ir/ops/op.h"
#include "ir/ops/support.h"
#include "ir/ops/table.h"
#include "ir/schedule.h"
#include "ir/twins.h"

namespace untwist::internal {
namespace {

// Facts found late in a graph can settle sizes early in it, which can yield more facts.
constexpr int kMaxPasses = 4;

// Limits on what is evaluated during inference.
constexpr int64_t kMaxEagerElements = 1024;
constexpr int64_t kMaxEagerInputBytes = 1 << 16;

// The values of one graph.
struct Scope {
  const Scope* outer = nullptr;
  absl::flat_hash_map<std::string, Value> values;
  absl::flat_hash_map<absl::string_view, const Declaration*> declarations;
  std::optional<Twins> twins;  // In the main graph.

  // Scheduling the main graph has shown that every name is defined.
  const Value& Find(const std::string& name) const {
    for (const Scope* scope = this;; scope = scope->outer) {
      UNTWIST_CHECK(scope != nullptr);
      if (const auto found = scope->values.find(name); found != scope->values.end()) return found->second;
    }
  }
};

// The type and the fixed sizes.
Value Declared(const Declaration& declaration) {
  Value value{declaration.type};
  if (declaration.type == DataType::kUndefined || !declaration.shape) return value;
  value.shape.emplace();
  for (const DeclaredDim& dim : *declaration.shape) {
    const std::optional<int64_t> size = FixedSizeOf(dim);
    value.shape->push_back(size ? Dim(*size) : Dim::Unknown());
  }
  return value;
}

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
  if (absl::IsUnimplemented(outputs.status())) return Values();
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

Values InferUnknown(const Node& node, const Scope& scope) {
  Values outputs;
  for (const std::string& name : node.outputs) {
    const auto found = scope.declarations.find(name);
    outputs.push_back(found != scope.declarations.end() ? Declared(*found->second) : Value());
  }
  return outputs;
}

// The results of a Loop or Scan have the element types that its body declares.
void TakeTypesFromBody(const Node& node, Values& outputs) {
  const GraphPtr* body = node.Get<GraphPtr>("body");
  const size_t skipped = node.Is("Loop") ? 1 : 0;
  if (body == nullptr || (*body)->outputs.size() != outputs.size() + skipped) return;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].type == DataType::kUndefined) outputs[i].type = (*body)->outputs[i + skipped].type;
  }
}

// What holds of both.
Value Either(const Value& a, const Value& b) {
  if (a.type != b.type) return {};
  Value value{a.type};
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return value;
  value.shape = a.shape;
  for (size_t i = 0; i < a.shape->size(); ++i) {
    if (!Same((*a.shape)[i], (*b.shape)[i])) (*value.shape)[i] = Dim::Unknown();
  }
  return value;
}

// Makes Unknown each of `dims` that holds a symbol numbered `first` or higher.
void ForgetSymbols(std::optional<std::vector<Dim>>& dims, int first) {
  if (!dims) return;
  for (Dim& dim : *dims) {
    bool found = false;
    dim.ForEachSymbol([&](const Dim::Atom& symbol) { found |= symbol.id >= first; });
    if (found) dim = Dim::Unknown();
  }
}

bool IsPlainIf(const Node& node, int64_t opset) {
  return node.Is("If") && opset >= kOldestOpset && opset <= kNewestOpset && node.overload.empty() &&
         node.extras.unknown.empty() && node.inputs.size() == 1 && !node.inputs[0].empty() &&
         node.attributes.size() == 2 && node.Get<GraphPtr>("then_branch") != nullptr &&
         node.Get<GraphPtr>("else_branch") != nullptr;
}

class Inferrer {
 public:
  explicit Inferrer(const Model& model) : model_(model), opset_(model.opset()) {}

  absl::StatusOr<Inference> Run() && {
    ASSIGN_OR_RETURN(Schedule schedule, ScheduleOf(model_.graph, /*nested=*/false));
    for (int pass = 1;; ++pass) {
      const size_t known = facts_.size();
      Scope scope;
      scope.twins.emplace(scope.values, opset_);
      RETURN_IF_ERROR(DefineInputs(scope));
      RETURN_IF_ERROR(InferGraph(model_.graph, schedule, scope));
      if (facts_.size() == known || pass == kMaxPasses) {
        return Inference{std::move(scope.values), std::move(schedule.order), std::move(schedule.live),
                         std::move(facts_)};
      }
    }
  }

 private:
  // The symbol for dimension `axis` of the value `name`, or with no axis for the declared size `name`. In the main
  // graph it is the same in every pass, so that facts about it stay true.
  Dim SymbolFor(const std::string& name, std::optional<int> axis, bool from_input, const Scope& scope) {
    int id = next_symbol_;
    if (scope.outer == nullptr) id = symbols_.try_emplace({name, axis.value_or(-1)}, id).first->second;
    if (id == next_symbol_) ++next_symbol_;
    return Dim::Symbol(id, axis ? absl::StrCat(name, ".", *axis) : name, from_input);
  }

  absl::Status DefineInputs(Scope& scope) {
    for (const Declaration& input : model_.graph.inputs) {
      Value& value = scope.values[input.name] = Declared(input);
      if (!value.shape) continue;
      RETURN_IF_ERROR(At("input " + Quoted(input.name), CheckSize(*value.shape)));
      for (int axis = 0; axis < value.shape->size(); ++axis) {
        Dim& dim = (*value.shape)[axis];
        if (!dim.is_unknown()) continue;
        const std::string* name = NameOfSize((*input.shape)[axis]);
        dim = name != nullptr ? SymbolFor(*name, std::nullopt, true, scope) : SymbolFor(input.name, axis, true, scope);
      }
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
    for (const Declaration& declaration : graph.value_info) scope.declarations[declaration.name] = &declaration;
    for (const Declaration& output : graph.outputs) {
      const Declaration*& declaration = scope.declarations[output.name];
      if (declaration == nullptr || output.shape) declaration = &output;
    }
    for (const int index : schedule.order) {
      const Node& node = graph.nodes[index];
      const bool live = schedule.live[index];
      absl::StatusOr<Values> outputs = InferNode(node, scope, live && scope.outer == nullptr ? &facts_ : nullptr);
      if (!outputs.ok() && live) return At(DescribeNode(node, index), outputs.status());
      if (scope.twins && live) scope.twins->Add(node);
      Define(node, outputs.ok() ? *std::move(outputs) : Values(), scope);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Values> InferNode(const Node& node, const Scope& scope, Facts* facts) {
    Values outputs;
    if (const Op* op = FindOp(node, opset_)) {
      std::vector<const Value*> inputs;
      inputs.reserve(node.inputs.size());
      for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? nullptr : &scope.Find(name));
      ASSIGN_OR_RETURN(outputs, InferKnown(*op, {node, opset_, inputs, facts}));
    } else if (node.meaning != nullptr) {
      ASSIGN_OR_RETURN(outputs, InferMeaning(node, scope));
    } else if (IsPlainIf(node, opset_)) {
      outputs = InferIf(node, scope);
    } else {
      outputs = InferUnknown(node, scope);
      if (node.Is("Loop") || node.Is("Scan")) TakeTypesFromBody(node, outputs);
    }
    for (const Value& output : outputs) {
      if (output.shape) RETURN_IF_ERROR(CheckSize(*output.shape));
    }
    return outputs;
  }

  void Define(const Node& node, Values outputs, Scope& scope) {
    outputs.resize(node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      Value& value = scope.values[node.outputs[i]] = std::move(outputs[i]);
      for (int axis = 0; value.shape && axis < value.shape->size(); ++axis) {
        Dim& dim = (*value.shape)[axis];
        dim = AsSize(dim);
        if (!dim.is_unknown()) continue;
        dim = SymbolFor(scope.twins ? scope.twins->FirstLike(node.outputs[i]) : node.outputs[i], axis, false, scope);
      }
    }
  }

  absl::StatusOr<Values> InferMeaning(const Node& node, const Scope& outer) {
    const Graph& meaning = *node.meaning;
    const int first_symbol = next_symbol_;
    Scope scope{&outer};
    for (size_t i = 0; i < node.inputs.size(); ++i) scope.values[meaning.inputs[i].name] = outer.Find(node.inputs[i]);
    ASSIGN_OR_RETURN(const Schedule schedule, ScheduleOf(meaning, /*nested=*/true));
    RETURN_IF_ERROR(InferGraph(meaning, schedule, scope));
    const Value& result = scope.Find(meaning.outputs[0].name);
    Values outputs = {{result.type, result.shape}};
    ForgetSymbols(outputs[0].shape, first_symbol);
    return outputs;
  }

  Values InferIf(const Node& node, const Scope& scope) {
    const std::optional<Tensor>& condition = scope.Find(node.inputs[0]).tensor;
    if (condition && condition->type() == DataType::kBool && condition->size() == 1) {
      return InferBranch(node, condition->To<int64_t>()[0] != 0 ? "then_branch" : "else_branch", scope);
    }
    Values outputs = InferBranch(node, "then_branch", scope);
    const Values others = InferBranch(node, "else_branch", scope);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = Either(outputs[i], others[i]);
    return outputs;
  }

  // The results of an If that takes this branch. Nothing is known of one that cannot run.
  Values InferBranch(const Node& node, absl::string_view attribute, const Scope& outer) {
    const Graph& branch = **node.Get<GraphPtr>(attribute);
    Values outputs(node.outputs.size());
    if (!branch.inputs.empty() || branch.outputs.size() != outputs.size()) return outputs;
    const int first_symbol = next_symbol_;
    const absl::StatusOr<Schedule> schedule = ScheduleOf(branch, /*nested=*/true);
    Scope scope{&outer};
    if (!schedule.ok() || !InferGraph(branch, *schedule, scope).ok()) return outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = scope.Find(branch.outputs[i].name);
      ForgetSymbols(outputs[i].shape, first_symbol);
      ForgetSymbols(outputs[i].symbolic, first_symbol);
    }
    return outputs;
  }

  const Model& model_;
  const int64_t opset_;
  Facts facts_;
  absl::flat_hash_map<std::pair<std::string, int>, int> symbols_;
  int next_symbol_ = 0;
};

}  // namespace

absl::StatusOr<Inference> Infer(const Model& model) { return Inferrer(model).Run(); }

}  // namespace untwist::internal
