// The JSON format, which docs/json-format.md describes. Whatever is written reads back as the same model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "frontend/formats/storage/input.h"
#include "frontend/formats/storage/output.h"
#include "ir/model.h"

namespace untwist::internal {

inline constexpr int64_t kJsonVersion = 1;

struct Json;

// `data` is null on a pipe, which can have no data file. `warnings`, if given, is set to what looks like a mistake.
absl::StatusOr<Model> ReadJson(absl::string_view text, DataFiles* data, std::vector<std::string>* warnings = nullptr);
absl::StatusOr<Model> ReadJsonTree(const Json& json, DataFiles* data, std::vector<std::string>* warnings);
std::string WriteJson(const Model& model, DataFile* data);

}  // namespace untwist::internal
