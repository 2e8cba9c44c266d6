// Equations that write an operator as simpler ones.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rules/match/equation.h"

namespace untwist::internal {

// Adds nodes that compute the application, and returns their results.
using Spell = std::function<std::vector<Shaped>(Builder& add, Application application)>;

// Equates the results of the matched operator with those of `spell`. If it `widens`, the floats that `spell` gets have
// one type of at least 32 bits, so that its steps overflow no sooner than a runtime's own.
Rule::Action Respell(const Match& match, Spell spell, bool widens);

// `equation`, for a target that wants the operator on its left spelled out.
Equation OnRequest(Equation equation);

}  // namespace untwist::internal
