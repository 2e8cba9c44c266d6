#include "frontend/formats/storage/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "frontend/formats/storage/paths.h"
#include "ir/mapping.h"
#include "ir/ops/support.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

namespace fs = std::filesystem;

absl::Status CannotRead() { return Invalid("cannot read the file: ", std::strerror(errno)); }

absl::StatusOr<std::string> PathInside(const fs::path& model_path, const std::string& location) {
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || absl::StrContains(location, '\0')) return Invalid("this is no file name");
  if (relative.is_absolute()) return Invalid("the path must be relative to the model's folder");
  if (*relative.begin() == "..") return Invalid("the path leaves the model's folder");
  const fs::path path = model_path.parent_path() / relative;
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return CannotRead();
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) return Invalid("cannot read the file: ", error.message());
  const bool has_link = real != Resolved(FolderOf(model_path)) / relative;
  const fs::path inside = real.lexically_relative(Resolved(model_path).parent_path());
  if (has_link && (inside.empty() || *inside.begin() == "..")) {
    return Invalid("a symbolic link leads out of the folder that holds the model's own file");
  }
  if (S_ISREG(info.st_mode) && info.st_nlink > 1) return Invalid("the file must not have several hard links");
  return path.string();
}

}  // namespace

absl::StatusOr<MappedFile> MapFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return CannotRead();
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct stat info {};
  if (fstat(descriptor, &info) != 0) return CannotRead();
  if (!S_ISREG(info.st_mode)) return Invalid("this is ", S_ISDIR(info.st_mode) ? "a directory, " : "", "not a file");
  const size_t size = info.st_size;
  if (size == 0) return MappedFile{path, ""};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) return CannotRead();
  return MappedFile{path, {static_cast<const char*>(start), size}, OwnerOfMapping(start, size)};
}

absl::Status CheckHasContents(absl::string_view bytes) {
  if (bytes.empty()) return Invalid("the file is empty");
  if (absl::StartsWith(bytes, "version https://git-lfs.")) {
    return Invalid("this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`");
  }
  return absl::OkStatus();
}

DataFiles::DataFiles(const std::string& model_path) : model_path_(model_path) {}

absl::StatusOr<MappedFile> DataFiles::Open(const std::string& location) {
  if (const auto known = indices_.find(location); known != indices_.end()) return files_[known->second];
  if (!model_path_) return Invalid("a model in memory must hold its weights; load them, or give its path");
  ASSIGN_OR_RETURN(const std::string path, PathInside(*model_path_, location));
  ASSIGN_OR_RETURN(MappedFile file, MapFile(path));
  indices_[location] = files_.size();
  return files_.emplace_back(std::move(file));
}

absl::StatusOr<MappedFile> DataFiles::Read(const DataRange& range) {
  const auto place = [&] { return "data file " + Quoted(range.location); };
  absl::StatusOr<MappedFile> file = Open(range.location);
  if (!file.ok()) return At(place(), file.status());
  if (range.offset < 0 || range.length.value_or(0) < 0) return Invalid(place(), ": the offset or length is negative");
  const int64_t left = std::ssize(file->bytes) - range.offset;
  if (!file->bytes.empty()) RETURN_IF_ERROR(At(place(), CheckHasContents(file->bytes)));
  if (range.length.value_or(0) > left) {
    return Invalid(place(), ": ", range.length.value_or(0), " bytes at offset ", range.offset,
                   " pass the end of the file, which has ", file->bytes.size());
  }
  file->bytes = file->bytes.substr(range.offset, range.length.value_or(left));
  return file;
}

absl::StatusOr<int64_t> CheckedCountOf(const Ints& dims) {
  if (dims.size() > kMaxRank) return Invalid("rank ", dims.size(), " is above the limit of ", kMaxRank);
  if (const std::optional<int64_t> count = CountElements(dims)) return *count;
  return Invalid("the shape [", absl::StrJoin(dims, ","), "] has a negative size or too many elements");
}

absl::Status CheckNodeCount(size_t count) {
  if (count <= kMostNodes) return absl::OkStatus();
  return Unsupported("a graph has more nodes than the limit of ", kMostNodes);
}

absl::Status WrongCount(DataType type, const Ints& dims, int64_t wanted, int64_t found, absl::string_view what) {
  return Invalid("too ", found < wanted ? "few " : "many ", what, ": ", NameOf(type), "[", absl::StrJoin(dims, ","),
                 "] needs ", wanted, ", not ", found);
}

absl::StatusOr<Tensor> TensorIn(const MappedFile& data, DataType type, Ints dims) {
  ASSIGN_OR_RETURN(const int64_t count, CheckedCountOf(dims));
  if (type == DataType::kString) return Invalid("strings cannot be stored as raw bytes");
  if (CategoryOf(type) != Category::kOpaque && data.bytes.size() != BytesOf(type, count)) {
    return WrongCount(type, dims, BytesOf(type, count), std::ssize(data.bytes), "bytes");
  }
  return Tensor(type, std::move(dims), data.bytes, data.owner);
}

}  // namespace untwist::internal
