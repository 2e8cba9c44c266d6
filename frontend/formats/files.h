// Models in files. The extension picks the format, .json or .onnx in any case, and "-" is JSON on a standard stream.
// Any other file is read as what it holds, and written as ONNX. Every error starts with the path.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "frontend/formats/storage/model_files.h"
#include "frontend/formats/storage/transaction.h"
#include "ir/model.h"

namespace untwist::internal {

// Large tensors stay in their files, which are mapped: those may be replaced, but not changed, while the model lives.
// `warnings`, if given, is set to what looks like a mistake in a JSON graph.
absl::StatusOr<Model> ReadModel(const std::string& path, std::vector<std::string>* warnings = nullptr);

// The array in the .npy file at `path`.
absl::StatusOr<Tensor> ReadArray(const std::string& path);

// Refuses, before any work is done, to write where we cannot or where a file would be lost. `output` is for a model
// made from `input`, and `others`, unless empty, for reports.
absl::Status CheckOutputs(const Model& input, const std::string& output, const std::vector<std::string>& others = {});

// Writes the model, and a data file beside it if it needs one. `path` may be the file that the model was read from. A
// failure changes no file and leaves none behind, and a kill leaves the old model or the new one.
absl::Status WriteModel(const Model& model, const std::string& path);

// Likewise in memory, where a model can have no data file.
absl::StatusOr<Model> ModelFromOnnx(std::string bytes);
absl::StatusOr<Model> ModelFromJson(absl::string_view text, std::vector<std::string>* warnings = nullptr);
absl::StatusOr<std::string> ModelToOnnx(Model model);
std::string ModelToJson(const Model& model);

// Writes `text` with the same guarantee. "-" is standard output.
absl::Status WriteTextFile(const std::string& path, absl::string_view text);

// As WriteModel and WriteTextFile, for files that must be written all or none.
absl::StatusOr<Written> AddModel(const Model& model, const std::string& path, Transaction& transaction);
absl::Status AddText(const std::string& path, absl::string_view text, Transaction& transaction);

}  // namespace untwist::internal
