// TensorProto, to and from Constant.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "frontend/formats/onnx/wire.h"
#include "frontend/formats/storage/input.h"
#include "frontend/formats/storage/output.h"
#include "ir/graph.h"

namespace untwist::internal {

// `bytes` are part of `file`, whose memory a raw tensor shares. Errors name the tensor.
absl::StatusOr<Constant> DecodeTensor(absl::string_view bytes, const MappedFile& file, DataFiles& data);

// Copies external data into each tensor below `message`, so that the message can be passed through to another folder.
absl::Status InlineExternalData(Message& message, DataFiles& data);

// A large tensor goes to `data`, unless that is null.
absl::StatusOr<absl::Cord> EncodeTensor(const Constant& constant, DataFile* data);

}  // namespace untwist::internal
