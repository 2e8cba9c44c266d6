// Writing files, whole or not at all. Contents are cords, so that they refer to tensors without copying them.
#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "frontend/storage/input.h"
#include "ir/model.h"

namespace untwist::internal {

// The bytes of `tensor`, shared with it.
absl::Cord CordOf(const Tensor& tensor);

// The file beside a model that takes its large tensors.
class DataFile {
 public:
  // For `model`, when written to `model_path`. The name is that path's with ".data" added. It is numbered if the file
  // that the model came from stays, and needs that name.
  DataFile(const Model& model, const std::string& model_path);

  // Adds `tensor` if it is large enough to be worth it, and returns where it is.
  std::optional<DataRange> Offer(const Tensor& tensor);

  const std::string& path() const { return path_; }
  const absl::Cord& contents() const { return contents_; }

 private:
  std::string path_;
  std::string location_;
  absl::Cord contents_;
};

// Replaces the file at `path`, or writes to standard output if that is "-". Errors do not name `path`.
absl::Status WriteFile(const std::string& path, const absl::Cord& contents);

// Likewise for a model and its data file, unless that is empty. Both are complete before either replaces a file.
// Pages of the model's mapped files leave our memory once they are copied.
absl::Status WriteFiles(const std::string& path, const absl::Cord& contents, const DataFile& data, const Model& model);

}  // namespace untwist::internal
