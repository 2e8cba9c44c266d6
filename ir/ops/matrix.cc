#include "ir/ops/matrix.h"

#include <type_traits>

// The order of Eigen's sums follows the cache sizes, and folded constants must not.
#define EIGEN_NO_CPUID
#include "Eigen/Core"

namespace untwist::internal {

template <typename T>
void MultiplyMatrices(const T* a, const T* b, int64_t rows, int64_t inner, int64_t columns, T* product) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Matrix> left(a, rows, inner);
  const Eigen::Map<const Matrix> right(b, inner, columns);
  Eigen::Map<Matrix> result(product, rows, columns);
  // The blocked kernel is slow to compile, and only float32 comes in sizes that need it.
  if constexpr (std::is_same_v<T, float>) {
    result.noalias() = left * right;
  } else if (columns < 4) {
    result.noalias() = left.lazyProduct(right);
  } else {
    result.setZero();
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < inner; ++k) result.row(row) += left(row, k) * right.row(k);
    }
  }
}

template void MultiplyMatrices(const float*, const float*, int64_t, int64_t, int64_t, float*);
template void MultiplyMatrices(const double*, const double*, int64_t, int64_t, int64_t, double*);
template void MultiplyMatrices(const uint64_t*, const uint64_t*, int64_t, int64_t, int64_t, uint64_t*);

}  // namespace untwist::internal
