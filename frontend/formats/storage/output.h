// What a model's files will hold. Contents are cords, so that they refer to tensors without copying them.
#pragma once

#include <optional>
#include <string>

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

  // Adds `tensor` if it is large enough to be worth it, and returns where it is.
  std::optional<DataRange> Offer(const Tensor& tensor);

  const std::string& path() const { return path_; }
  const absl::Cord& contents() const { return contents_; }

 private:
  std::string path_;
  std::string location_;
  absl::Cord contents_;
};

}  // namespace untwist::internal
