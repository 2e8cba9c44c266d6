#include "frontend/formats/storage/output.h"

#include <filesystem>

namespace untwist::internal {

absl::Cord CordOf(const Tensor& tensor) {
  return absl::MakeCordFromExternal(tensor.bytes(), [tensor] {});
}

DataFile::DataFile(const std::string& path) : path_(path), location_(std::filesystem::path(path).filename().string()) {}

std::optional<DataRange> DataFile::Offer(const Tensor& tensor) {
  constexpr int64_t kSmallest = 1024;
  const int64_t length = std::ssize(tensor.bytes());
  if (length < kSmallest) return std::nullopt;
  // Runtimes map tensors that start on a page. For smaller ones the padding would cost more than that saves.
  const size_t alignment = length >= (1 << 20) ? 4096 : 16;
  contents_.Append(std::string((alignment - contents_.size() % alignment) % alignment, '\0'));
  const auto offset = static_cast<int64_t>(contents_.size());
  contents_.Append(CordOf(tensor));
  return DataRange{location_, offset, length};
}

}  // namespace untwist::internal
