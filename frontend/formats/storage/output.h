// Writing files, whole or not at all. Contents are cords, so that they refer to tensors without copying them.
#pragma once

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "frontend/formats/storage/input.h"
#include "ir/model.h"

namespace untwist::internal {

// The bytes of `tensor`, shared with it.
absl::Cord CordOf(const Tensor& tensor);

// The file beside a model that takes its large tensors.
class DataFile {
 public:
  explicit DataFile(const std::string& path);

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

// Gives the contents of a model's file, and fills its data file.
using Encoder = absl::FunctionRef<absl::StatusOr<absl::Cord>(DataFile& data)>;

// Likewise for a model and its data file, unless that is empty. At every moment `path` is the old model or the new
// one, with its own data. Pages of the model's mapped files leave our memory once they are copied.
absl::Status WriteFiles(const std::string& path, const Model& model, Encoder encode);

// What can be told in advance of writing `path`, with `source` as the input. Errors do not name `path`.
absl::Status CheckWritable(const std::string& path, const Model& source);

// Whether writing one of the paths would replace what the other holds, now or once it is written.
bool IsSamePlace(const std::string& a, const std::string& b);

}  // namespace untwist::internal
