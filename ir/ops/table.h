// The whole operator table, for what lists it.
#pragma once

#include <vector>

#include "ir/ops/op.h"

namespace untwist::internal {

std::vector<const Op*> AllOps();

}  // namespace untwist::internal
