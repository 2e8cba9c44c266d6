// Reading files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/model.h"
#include "ir/status.h"

namespace untwist::internal {

// Maps the regular file at `path`. Errors do not name it.
absl::StatusOr<MappedFile> MapFile(const std::string& path);

// What `parse` makes of the bytes of that file. Errors start with the path.
template <typename Parse>
auto ParseFile(const std::string& path, const Parse& parse) -> decltype(parse(absl::string_view())) {
  const absl::StatusOr<MappedFile> file = MapFile(path);
  if (!file.ok()) return At(path, file.status());
  auto parsed = parse(file->bytes);
  RETURN_IF_ERROR(At(path, parsed.status()));
  return parsed;
}

// Refuses what only stands in for a file: nothing at all, or a Git LFS pointer.
absl::Status CheckHasContents(absl::string_view bytes);

// A range of a data file.
struct DataRange {
  std::string location;  // Relative to the model's folder.
  int64_t offset = 0;
  std::optional<int64_t> length;  // To the end of the file if absent.
};

// The data files that one model names. They must lie in its folder or below, so that a model cannot make us read
// anything else. A symbolic link must lead into the folder of the model's own file, at the end of its links: in a
// Hugging Face cache, both are links into one folder of blobs.
class DataFiles {
 public:
  DataFiles() = default;  // Of a model in memory, which can have none.
  explicit DataFiles(const std::string& model_path);

  // The bytes in `range`, which are not copied.
  absl::StatusOr<MappedFile> Read(const DataRange& range);

  // Those read so far, in order of first use.
  const std::vector<MappedFile>& files() const { return files_; }

 private:
  absl::StatusOr<MappedFile> Open(const std::string& location);

  std::optional<std::string> model_path_;
  std::vector<MappedFile> files_;
  absl::flat_hash_map<std::string, size_t> indices_;
};

// The tensor that `data` holds as ONNX's raw_data, without a copy, or why it cannot be one.
absl::StatusOr<Tensor> TensorIn(const MappedFile& data, DataType type, Ints dims);

// The number of elements under `dims`, or why no tensor has them.
absl::StatusOr<int64_t> CheckedCountOf(const Ints& dims);

inline constexpr size_t kMostNodes = 500'000;

// Refuses a graph or function of more than kMostNodes.
absl::Status CheckNodeCount(size_t count);

// The error for a tensor that has `found` of `what` in place of `wanted`.
absl::Status WrongCount(DataType type, const Ints& dims, int64_t wanted, int64_t found, absl::string_view what);

}  // namespace untwist::internal
