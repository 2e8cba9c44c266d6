#include "rules/match/spell.h"

#include <algorithm>
#include <utility>

namespace untwist::internal {

Rule::Action Respell(const Match& match, Spell spell, bool widens) {
  return [widens, spell = std::move(spell), whole = match.steps[0]->node->eclass,
          application = match.application()](TensorEGraph& egraph) mutable {
    Builder add(egraph, whole);
    const auto as = [&](DataType type, const Shaped& value) {
      const DataType own = value.TypeIn(egraph);
      return own == type || !IsFloat(own) ? value : add("Cast", {value}, {{"to", static_cast<int64_t>(type)}});
    };
    const auto is_double = [&](const Shaped& input) { return input.TypeIn(egraph) == DataType::kFloat64; };
    const DataType wide = std::ranges::any_of(application.inputs, is_double) ? DataType::kFloat64 : DataType::kFloat32;
    for (Shaped& input : application.inputs) input = widens ? as(wide, input) : input;
    const std::vector<Shaped> results = spell(add, application);
    for (uint32_t i = 0; i < results.size(); ++i) {
      const Id id = application.results == 1 ? whole : egraph.Add({Term::Kind::kResult, i}, {whole});
      if (egraph.data(id).type != DataType::kUndefined) add.Equate(id, as(egraph.data(id).type, results[i]));
    }
  };
}

Equation OnRequest(Equation equation) {
  equation.spells_out = equation.left->expression().call()->node.op;
  return equation;
}

}  // namespace untwist::internal
