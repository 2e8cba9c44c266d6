#include "frontend/edit/declare.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "frontend/driver/untouchable.h"
#include "frontend/edit/checker_faults.h"
#include "frontend/edit/size_labels.h"
#include "ir/callees.h"
#include "ir/declared.h"
#include "ir/flow/body.h"
#include "ir/infer_scopes.h"
#include "ir/ops/schema.h"
#include "ir/supplied.h"

namespace untwist::internal {
namespace {

bool HasType(const Declaration& declaration) {
  return declaration.type != DataType::kUndefined || declaration.composed.has_value();
}

bool HasSameRank(const Declaration& a, const Declaration& b) {
  return a.shape && b.shape && a.shape->size() == b.shape->size();
}

// Gives `declared` the type and shape of `inferred`. It keeps what else it says of itself and of its axes.
void Overwrite(Declaration& declared, const Declaration& inferred) {
  if (!HasSameRank(declared, inferred)) return declared.SetType(inferred.WholeType());
  declared.type = inferred.type;
  for (size_t axis = 0; axis < declared.shape->size(); ++axis) {
    (*declared.shape)[axis].size = (*inferred.shape)[axis].size;
  }
}

// Whether `declared` gives a type of which inference knows nothing, such as an optional tensor.
bool IsBeyondInference(const Declaration& declared) { return declared.composed || !declared.extras.unknown.empty(); }

// Overwrites `declared` if it has no shape, or a false one.
void Mend(Declaration& declared, const Declaration& inferred, const Value& value) {
  if (!declared.shape || !HasType(declared) || Contradicts(declared, value)) Overwrite(declared, inferred);
}

class ValueDeclarer {
 public:
  ValueDeclarer(const Model& model, const InferredScope& scope) : labels_(model, scope), callees_(model) {}

  // A size that may change from one run of a Loop or Scan to the next holds a symbol from `first_varying` on.
  void Declare(Graph& graph, const InferredScope& scope, bool is_body, int first_varying) {
    absl::flat_hash_set<std::string> interface;
    for (std::vector<Declaration>* list : {&graph.inputs, &graph.outputs}) {
      for (const Declaration& declared : *list) interface.insert(declared.name);
    }
    absl::flat_hash_map<std::string, Declaration> inferred;
    absl::flat_hash_set<absl::string_view> underived;
    const auto infer = [&](const std::string& name) {
      const auto found = scope.values.find(name);
      if (found == scope.values.end()) return;
      Declaration declaration = labels_.Declare(name, found->second, first_varying);
      if (HasType(declaration)) inferred.try_emplace(name, std::move(declaration));
    };
    for (const Declaration& input : graph.inputs) infer(input.name);
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
      Node& node = graph.nodes[index];
      std::ranges::for_each(node.outputs, infer);
      if (IsUnknown(node)) underived.insert(node.outputs.begin(), node.outputs.end());
      DeclareBodies(node, index, scope, first_varying);
    }

    const auto update = [&](Declaration& declared, bool is_trusted) {
      if (!inferred.contains(declared.name)) infer(declared.name);
      const auto found = inferred.find(declared.name);
      if (found == inferred.end() || IsBeyondInference(declared)) return;
      const Value& value = scope.values.at(declared.name);
      if (!is_trusted) return Overwrite(declared, found->second);
      Mend(declared, found->second, value);
      if (!is_body) OpenUnprovedSizes(declared, value);
    };
    for (std::vector<Declaration>* list : {&graph.inputs, &graph.outputs}) {
      for (size_t i = 0; is_body && i < list->size(); ++i) update((*list)[i], /*is_trusted=*/true);
    }
    // Only the model can say which sizes the result of an unknown operator shares with its operands.
    for (Declaration& declared : graph.value_info) {
      update(declared, interface.contains(declared.name) || underived.contains(declared.name));
    }
    for (const Declaration& declared : graph.value_info) inferred.erase(declared.name);
    for (const Node& node : graph.nodes) {
      for (const std::string& name : node.outputs) {
        const auto found = inferred.find(name);
        if (found == inferred.end() || interface.contains(name)) continue;
        MarkSupplied(graph.value_info.emplace_back(std::move(found->second)).extras);
      }
    }
  }

 private:
  bool IsUnknown(const Node& node) const {
    const bool has_row = SchemaOf(node) != nullptr && node.extras.unknown.empty();
    return !has_row && callees_.Find(node) == nullptr;
  }

  void DeclareBodies(Node& node, int index, const InferredScope& scope, int first_varying) {
    for (Attribute& attribute : node.attributes) {
      auto* inner = std::get_if<GraphPtr>(&attribute.value);
      const InferredScope* body = inner != nullptr ? scope.BodyOf(index, attribute.name) : nullptr;
      if (body == nullptr) continue;
      Graph graph = **inner;
      Declare(graph, *body, /*is_body=*/true,
              node.Is("If") ? first_varying : std::min(first_varying, body->first_symbol));
      *inner = std::make_shared<const Graph>(std::move(graph));
    }
  }

  SizeLabels labels_;
  const Callees callees_;
};

// Whether `dim` follows from the sizes of the inputs alone.
bool IsOfInputs(const Dim& dim) {
  bool is_of_inputs = true;
  dim.ForEachSymbol([&](const Dim::Atom& symbol) { is_of_inputs &= symbol.from_input; });
  return is_of_inputs;
}

void DeclareOutput(Declaration& output, const Value& value, SizeLabels& labels) {
  const Declaration inferred = labels.Declare(output.name, value);
  if (!HasType(inferred) || IsBeyondInference(output)) return;
  if (!value.shape && output.type == value.type) return;
  if (!HasSameRank(output, inferred)) return Overwrite(output, inferred);
  output.type = inferred.type;
  for (size_t axis = 0; axis < value.shape->size(); ++axis) {
    const Dim& dim = (*value.shape)[axis];
    DeclaredDim& declared = (*output.shape)[axis];
    const bool stays = FixedSizeOf(declared) ? !IsOfInputs(dim) : NameOfSize(declared) != nullptr && !dim.is_constant();
    if (!stays) declared.size = (*inferred.shape)[axis].size;
  }
}

}  // namespace

Model WithDeclaredValues(Model model, Inference inference) {
  const auto is_false = [&](const Declaration& output) {
    return Contradicts(output, inference.values.at(output.name));
  };
  if (std::ranges::any_of(model.graph.outputs, is_false) || MisleadsChecker(model, inference)) return model;
  absl::StatusOr<InferredScope> scope;
  if (std::ranges::all_of(model.graph.nodes, [](const Node& node) { return SubgraphsOf(node).empty(); })) {
    scope = InferredScope{std::move(inference.values)};
  } else if (CheckBodies(model, inference).ok()) {
    scope = InferScopes(model);
  }
  if (scope.ok()) ValueDeclarer(model, *scope).Declare(model.graph, *scope, /*is_body=*/false, SizeLabels::kNoneVaries);
  return model;
}

Model WithDeclaredOutputs(Model model) {
  absl::StatusOr<Inference> inference = Infer(model);
  if (!inference.ok() || WhyUntouchable(model) || MisleadsChecker(model, *inference)) return model;
  const InferredScope scope = {inference->values};
  SizeLabels labels(model, scope);
  for (Declaration& output : model.graph.outputs) {
    const bool is_input = std::ranges::count(model.graph.inputs, output.name, &Declaration::name) > 0;
    if (!is_input || !output.shape) DeclareOutput(output, scope.values.at(output.name), labels);
  }
  return WithDeclaredValues(std::move(model), *std::move(inference));
}

}  // namespace untwist::internal
