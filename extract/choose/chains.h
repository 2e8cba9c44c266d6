// A layout of high rank as several Transposes of low rank.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/layout.h"

namespace untwist::internal {

// As few layouts of at most `max_rank` factors as make up `layout`, and among those a cheap chain. Empty if there is
// none, which takes a `max_rank` below 3.
//
// [A,B,C,D,E] to [A,D,B,E,C] at rank 4 is [A,BC,D,E] to [A,D,BC,E], and then [ADB,C,E] to [ADB,E,C].
std::vector<Layout> ChainOf(const Layout& layout, int max_rank, absl::FunctionRef<double(const Layout&)> price);

}  // namespace untwist::internal
