// The initial states of a recurrence, which are zeros unless they are given.
#include <algorithm>

#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

bool AreZeros(const Tensor& tensor) {
  return std::ranges::all_of(tensor.bytes(), [](char byte) { return byte == 0; });
}

// Whether the class is zeros, or at most `steps` copies away from them.
bool IsZeros(const TensorEGraph& egraph, Id id, int steps) {
  if (const std::optional<Tensor> value = egraph.data(id).tuple == nullptr ? egraph.ValueOf(id) : std::nullopt) {
    return AreZeros(*value);
  }
  for (const ENode node : egraph.Nodes(id)) {
    if (const Operation* fill = egraph.OperationOf(node, "ConstantOfShape")) {
      const Constant* value = fill->spelling.node.Get<Constant>("value");
      return value == nullptr || AreZeros(value->tensor);
    }
    const bool copies = node.op.kind == Term::Kind::kView || node.op.kind == Term::Kind::kResult ||
                        egraph.OperationOf(node, "Expand|Tile|Slice|Split|Gather") != nullptr;
    if (copies && steps > 0 && IsZeros(egraph, node.children[0], steps - 1)) return true;
  }
  return false;
}

void DropStates(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  constexpr int kMostCopies = 4;
  for (const ENode node : egraph.Nodes(id)) {
    const Operation* operation = egraph.OperationOf(node, "RNN|GRU|LSTM");
    if (operation == nullptr) continue;
    Application plain = ApplicationOf(egraph, *operation, node.children);
    bool has_changed = false;
    for (const size_t state : {5, 6}) {
      if (state >= plain.inputs.size() || plain.inputs[state].id == egraph::kNoId) continue;
      if (!IsZeros(egraph, plain.inputs[state].id, kMostCopies)) continue;
      plain.inputs[state] = {};
      has_changed = true;
    }
    if (!has_changed || !offers.Admit({id})) continue;
    actions.push_back([id, plain](TensorEGraph& g) {
      Builder add(g, id);
      const std::vector<Shaped> results = add.Results(plain);
      for (uint32_t i = 0; i < results.size(); ++i) {
        const std::optional<Id> old = results.size() == 1 ? id : g.Lookup({Term::Kind::kResult, i}, {g.Find(id)});
        if (old) add.Equate(*old, results[i]);
      }
    });
  }
}

}  // namespace

Rule DropZeroStates() { return OnClasses("drop-zero-states", 1, DropStates); }

}  // namespace untwist::internal
