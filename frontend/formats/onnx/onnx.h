// The ONNX format. Reading and then writing gives an equal message, but for how tensors store their values.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "frontend/formats/storage/input.h"
#include "frontend/formats/storage/output.h"
#include "ir/model.h"

namespace untwist::internal {

// Raw tensors share the memory of `file` and `data`.
absl::StatusOr<Model> ReadOnnx(const MappedFile& file, DataFiles& data);

// Large tensors go to `data` if the model has external data, or would be too large for one message.
absl::StatusOr<absl::Cord> WriteOnnx(const Model& model, DataFile& data);

}  // namespace untwist::internal
