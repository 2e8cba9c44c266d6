// NumPy's .npy files, in which users give inputs.
#pragma once

#include "absl/status/statusor.h"
#include "ir/model.h"

namespace untwist::internal {

// The little-endian array of numbers or truth values in `file`. Errors do not name the file.
absl::StatusOr<Tensor> ReadNpy(MappedFile file);

}  // namespace untwist::internal
