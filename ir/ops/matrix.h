// The matrix product, in one file, since Eigen is slow to compile.
#pragma once

#include <cstdint>

namespace untwist::internal {

// Sets `product` to `a` times `b`. All are row-major: [rows, inner], [inner, columns] and [rows, columns]. T is float,
// double or uint64_t.
template <typename T>
void MultiplyMatrices(const T* a, const T* b, int64_t rows, int64_t inner, int64_t columns, T* product);

}  // namespace untwist::internal
