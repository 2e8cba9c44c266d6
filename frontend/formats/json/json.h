// The JSON format, which docs/json-format.md describes. Whatever is written reads back as the same model.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "frontend/formats/storage/input.h"
#include "frontend/formats/storage/output.h"
#include "ir/model.h"

namespace untwist::internal {

inline constexpr int64_t kJsonVersion = 1;

// `data` is null on a pipe, which can have no data file.
absl::StatusOr<Model> ReadJson(absl::string_view text, DataFiles* data);
std::string WriteJson(const Model& model, DataFile* data);

}  // namespace untwist::internal
