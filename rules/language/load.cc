#include "rules/language/load.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/exact.h"
#include "ir/operation.h"

namespace untwist::internal {
namespace {

// Vendors' operators that we do not know, and those of later opsets, may do more than compute their results.
bool MayHaveEffects(const Node& node, int64_t opset) {
  return (!node.IsStandard() && node.meaning == nullptr && FindOp(node, opset) == nullptr) || opset > kNewestOpset;
}

class Loader {
 public:
  Loader(const Model& model, const Inference& inference, const LoadOptions& options)
      : graph_(model.graph),
        inference_(inference),
        options_(options),
        opset_(model.opset()),
        exact_(ExactValues(graph_, inference, opset_, options.is_body)),
        loaded_{TensorEGraph(options.language), {}} {}

  Loaded Load() && {
    const std::vector<std::string> roots = RootNames();
    LoadGivenValues();
    const std::vector<bool> needed = NeededNodes(roots);
    for (const int index : inference_.order) {
      if (needed[index]) LoadNode(graph_.nodes[index]);
    }
    for (const std::string& name : roots) source().roots.push_back(indices_.at(name));
    egraph().EndLoading(loaded_.Required());
    return std::move(loaded_);
  }

 private:
  TensorEGraph& egraph() { return loaded_.egraph; }
  Source& source() { return loaded_.source; }
  const Value& ValueOf(const std::string& name) const { return inference_.values.at(name); }
  Id IdOf(const std::string& name) const { return loaded_.source.values[indices_.at(name)].id; }
  bool IsConstant(const std::string& name) const { return loaded_.egraph.data(IdOf(name)).constant.has_value(); }

  std::vector<std::string> RootNames() const {
    std::vector<std::string> names;
    const auto add = [&](const std::string& name) {
      if (inference_.values.contains(name)) names.push_back(name);
    };
    for (const Declaration& output : graph_.outputs) add(output.name);
    for (const Annotation& annotation : graph_.annotations) {
      add(annotation.value);
      for (const auto& [role, name] : annotation.parameters) add(name);
    }
    for (const Node& node : graph_.nodes) {
      if (MayHaveEffects(node, opset_)) std::for_each(node.outputs.begin(), node.outputs.end(), add);
    }
    return names;
  }

  std::vector<bool> NeededNodes(const std::vector<std::string>& roots) const {
    absl::flat_hash_set<std::string> wanted(roots.begin(), roots.end());
    std::vector<bool> needed(graph_.nodes.size());
    for (auto index = inference_.order.rbegin(); index != inference_.order.rend(); ++index) {
      const Node& node = graph_.nodes[*index];
      const auto is_wanted = [&](const std::string& name) { return !name.empty() && wanted.contains(name); };
      needed[*index] = MayHaveEffects(node, opset_) || std::ranges::any_of(node.outputs, is_wanted);
      if (!needed[*index]) continue;
      wanted.insert(node.inputs.begin(), node.inputs.end());
      for (std::string& name : CapturesOf(node)) wanted.insert(std::move(name));
    }
    return needed;
  }

  int Define(const std::string& name, Id id, bool is_stored = false) {
    const Shape& shape = ShapeOf(ValueOf(name));
    for (const Dim& dim : shape) {
      dim.ForEachSymbol([&](const Dim::Atom& symbol) { anchors_.try_emplace(symbol.id, id); });
    }
    if (options_.notes_shapes || !options_.language.wanted.empty())
      egraph().mutable_data(id).NoteShape(egraph().tables().sizes.Intern(shape));
    source().values.push_back({name, id, shape, is_stored});
    return indices_[name] = static_cast<int>(source().values.size() - 1);
  }

  void LoadGivenValues() {
    const auto load = [&](const std::string& name) {
      if (indices_.contains(name)) return;
      const Value& value = ValueOf(name);
      if (value.tensor) {
        Define(name, egraph().AddConstant(*value.tensor), true);
      } else {
        Define(name, egraph().AddInput({name, value.type, ShapeOf(value)}));
      }
    };
    for (const Declaration& input : graph_.inputs) load(input.name);
    for (const Constant& constant : graph_.constants) load(constant.name);
    for (const SparseConstant& constant : graph_.sparse_constants) load(constant.name);
  }

  void LoadNode(const Node& node) {
    const NodeUse use(node, inference_, opset_);
    if (use.op() != nullptr && LoadKnownContents(node)) return;
    if (options_.fix_directions && TakesDirections(node)) return LoadFixed(node, use);
    if (std::optional<Layout> layout = use.Rearrangement(); layout && IsFlexible(node.inputs[0], true)) {
      const int from = indices_.at(node.inputs[0]);
      const int to = Define(node.outputs[0], egraph().AddView(IdOf(node.inputs[0]), *layout));
      source().rearrangements.push_back({&node, from, to, *std::move(layout), FormOfRearrangement(node)});
      return;
    }
    if (use.op() != nullptr && node.Is("Transpose") && LoadUndoingTranspose(node)) return;
    if (std::optional<NodeUse::Bound> movable = use.Movable()) {
      std::optional<Spelling> form = use.FormOver(*movable->operation.signature);
      if (CanMove(*movable, form)) return LoadOperation(node, *std::move(movable), std::move(form));
    }
    LoadFixed(node, use);
  }

  // Whether the node rearranges the result of an LSTM, GRU or RNN, or a Transpose of that. Nodes must be asked about in
  // their order.
  bool TakesDirections(const Node& node) {
    if (!node.IsStandard() || node.inputs.empty() || node.outputs.empty()) return false;
    const bool takes = IsAmong(node.op, "Transpose|Reshape|Squeeze") && with_directions_.contains(node.inputs[0]);
    if (IsAmong(node.op, "LSTM|GRU|RNN") || (takes && node.Is("Transpose"))) with_directions_.insert(node.outputs[0]);
    return takes;
  }

  // A tensor of an unknown or rare type has no Views, but a Transpose and its inverse still give it back.
  bool LoadUndoingTranspose(const Node& node) {
    const Ints* perm = node.Get<Ints>("perm");
    if (perm == nullptr || node.outputs[0].empty() || !std::ranges::is_permutation(*perm, Iota(std::ssize(*perm))))
      return false;
    const auto first = fixed_transposes_.find(node.inputs[0]);
    if (first != fixed_transposes_.end() && *first->second->Get<Ints>("perm") == InversePerm(*perm)) {
      const std::string& source = first->second->inputs[0];
      if (ValueOf(source).shape == ValueOf(node.outputs[0]).shape) {
        Define(node.outputs[0], IdOf(source));
        return true;
      }
    }
    fixed_transposes_[node.outputs[0]] = &node;
    return false;
  }

  void LoadFixed(const Node& node, const NodeUse& use) {
    NodeUse::Bound fixed = use.Fixed();
    // Runtimes let a bound of a Range have rank 1 while it is computed, but refuse the graph once it is stored.
    const bool is_range = fixed.operation.op != nullptr && fixed.operation.name() == "Range";
    for (int port = 0; is_range && port < fixed.operation.operands; ++port) {
      Shape& shape = fixed.operation.spelling.shapes[port];
      if (IsConstant(fixed.names[port]) && Product(shape) == 1) shape.clear();
    }
    Spelling form = fixed.operation.spelling;
    LoadOperation(node, std::move(fixed), std::move(form));
  }

  // A value that follows from sizes alone is a leaf, so that Shape(x) pins no layout of x. An operator on constants is
  // not: whether it folds is up to the rules and the cost model.
  bool LoadKnownContents(const Node& node) {
    if (node.outputs.size() != 1 || node.outputs[0].empty() || !SubgraphsOf(node).empty()) return false;
    const std::string& name = node.outputs[0];
    const Value& value = ValueOf(name);
    const auto constant = [&](const std::string& input) { return input.empty() || IsConstant(input); };
    if (value.tensor && (node.inputs.empty() || !std::ranges::all_of(node.inputs, constant))) {
      Define(name, egraph().AddConstant(*value.tensor), node.inputs.empty());
      return true;
    }
    if (value.tensor || !value.symbolic || value.type != DataType::kInt64 ||
        std::ranges::any_of(*value.symbolic, &Dim::is_unknown)) {
      return false;
    }
    std::vector<Id> anchors;
    bool anchored = true;
    for (const Dim& dim : *value.symbolic) {
      dim.ForEachSymbol([&](const Dim::Atom& symbol) {
        anchored &= anchors_.contains(symbol.id);
        if (anchored && !symbol.from_input) anchors.push_back(anchors_.at(symbol.id));
      });
    }
    if (anchored) Define(name, egraph().AddSizes(*value.symbolic, anchors));
    return anchored;
  }

  // Whether the value can be had in any layout and shape.
  bool IsFlexible(const std::string& name, bool is_operand) const {
    const Value& value = ValueOf(name);
    if (is_operand && IsConstant(name)) return true;
    return CanRearrange(value.type, opset_) && !(options_.fix_unspellable && SizesThatCanBeZero(*value.shape) > 1);
  }

  int SizesThatCanBeZero(const Shape& shape) const {
    const Dim size = Product(shape);
    if (inference_.facts.IsPositive(size)) return 0;
    if (size.terms().size() != 1) return 2;
    return static_cast<int>(std::ranges::count_if(size.terms()[0].atoms, [&](const Dim::AtomPtr& atom) {
      return !inference_.facts.IsPositive(Dim::Of({1, {atom}}));
    }));
  }

  bool CanMove(const NodeUse::Bound& bound, const std::optional<Spelling>& form) const {
    const Operation& operation = bound.operation;
    absl::flat_hash_set<int> brought;  // The symbols that the operands have.
    for (int port = 0; port < operation.ports(); ++port) {
      if (!IsFlexible(bound.names[port], port < operation.operands)) return false;
      for (const Dim& dim : port < operation.operands ? *ValueOf(bound.names[port]).shape : Shape()) {
        dim.ForEachSymbol([&](const Dim::Atom& symbol) { brought.insert(symbol.id); });
      }
    }
    // With a signature the node loses the operands that describe axes, so it must not need them for a symbol.
    bool complete = true;
    const auto check = [&](const Dim::Atom& symbol) { complete &= symbol.from_input || brought.contains(symbol.id); };
    for (const Axis& axis : operation.signature->axes) {
      for (const Dim& size : axis.sizes) size.ForEachSymbol(check);
      for (const Dim& parameter : axis.parameters) parameter.ForEachSymbol(check);
    }
    for (const Spelling::Operand& operand : form ? form->operands : operation.spelling.operands) {
      if (const auto* list = std::get_if<std::vector<Dim>>(&operand)) {
        for (const Dim& dim : *list) dim.ForEachSymbol(check);
      }
    }
    return complete;
  }

  std::optional<Spelling> FormOfRearrangement(const Node& node) const {
    Spelling form{node, {Spelling::Port{0}}, {*ValueOf(node.inputs[0]).shape, *ValueOf(node.outputs[0]).shape}};
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      if (node.inputs[i].empty() || !ValueOf(node.inputs[i]).tensor) return std::nullopt;
      form.operands.emplace_back(*ValueOf(node.inputs[i]).tensor);
    }
    return form;
  }

  void LoadOperation(const Node& node, NodeUse::Bound bound, std::optional<Spelling> form) {
    Source::Use use{.node = &node, .form = std::move(form)};
    const int operands = bound.operation.operands;
    for (int port = 0; port < operands; ++port) use.operands.push_back(IdOf(bound.names[port]));
    bound.operation.is_exact =
        std::ranges::any_of(node.outputs, [&](const std::string& name) { return exact_.contains(name); });
    // A random draw is no site: a View of it is another tensor, however alike the two are.
    const TensorEGraph::Added added = bound.operation.signature && !bound.operation.distinct
                                          ? egraph().AddSite(std::move(bound.operation), use.operands)
                                          : egraph().AddOperation(std::move(bound.operation), use.operands);
    use.term = added.term;
    for (size_t i = 0; i < added.results.size(); ++i) {
      const std::string& name = bound.names[operands + i];
      use.results.push_back(name.empty() ? -1 : Define(name, added.results[i]));
    }
    if (std::ranges::all_of(node.outputs, &std::string::empty)) {
      source().effects.push_back(*egraph().Lookup(use.term, use.operands));
    }
    source().uses.push_back(std::move(use));
  }

  const Graph& graph_;
  const Inference& inference_;
  LoadOptions options_;
  int64_t opset_;
  absl::flat_hash_set<std::string> exact_;
  Loaded loaded_;
  absl::flat_hash_map<std::string, int> indices_;  // Of `Source::values`, by name.
  absl::flat_hash_set<std::string> with_directions_;
  absl::flat_hash_map<std::string, const Node*> fixed_transposes_;  // By their results.
  absl::flat_hash_map<int, Id> anchors_;                            // The first class to have each symbol in its shape.
};

}  // namespace

std::vector<Id> Loaded::Required() const {
  std::vector<Id> required;
  for (const int root : source.roots) required.push_back(egraph.Find(source.values[root].id));
  for (const Id effect : source.effects) required.push_back(egraph.Find(effect));
  return required;
}

Loaded Load(const Model& model, const Inference& inference, const LoadOptions& options) {
  return Loader(model, inference, options).Load();
}

}  // namespace untwist::internal
