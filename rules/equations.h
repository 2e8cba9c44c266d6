// The rules that are equations, by theme.
#pragma once

#include "rules/match/equation.h"

namespace untwist::internal {

Equations NoOps();         // algebra/no_ops.cc
Equations Merges();        // algebra/merges.cc
Equations Definitions();   // fusions/definitions.cc
Equations SpellingsOut();  // fusions/spelling_out.cc
Equations Products();      // weights/products.cc
Equations Pads();          // weights/pads.cc
Equations Einsums();       // layout/einsum.cc
Equations Casts();         // algebra/detours.cc
Equations Operands();      // algebra/operands.cc
Equations Dilations();     // layout/dilations.cc

}  // namespace untwist::internal
