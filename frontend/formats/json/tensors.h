// Constants in JSON. `data` is null on a pipe.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "frontend/formats/json/syntax.h"
#include "frontend/formats/storage/input.h"
#include "frontend/formats/storage/output.h"
#include "ir/graph.h"

namespace untwist::internal {

absl::StatusOr<Constant> ReadConstant(const Json& json, DataFiles* data);
std::string PrintConstant(const Constant& constant, DataFile* data);

// A tensor from its "values": one flat list, or lists nested as `dims` are. A value that `type` cannot hold is an
// error.
absl::StatusOr<Tensor> ReadValues(const Json& json, DataType type, const Ints& dims);

}  // namespace untwist::internal
