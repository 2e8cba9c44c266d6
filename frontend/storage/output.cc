#include "frontend/storage/output.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite() { return Invalid("cannot write the file: ", std::strerror(errno)); }

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

// The memory that mirrors files, and so can be given back at any time.
class Mappings {
 public:
  Mappings() = default;
  explicit Mappings(const Model& model) {
    if (model.source.has_value()) Add(*model.source);
    for (const MappedFile& file : model.data_files) Add(file);
  }

  // Gives back the pages of `bytes`, if they are part of a mapping.
  void Release(absl::string_view bytes) const {
    const auto found = starts_by_end_.upper_bound(bytes.data());
    if (found == starts_by_end_.end() || std::less<>()(bytes.data(), found->second)) return;
    const size_t lead = (bytes.data() - found->second) % getpagesize();
    madvise(const_cast<char*>(bytes.data() - lead), lead + bytes.size(), MADV_DONTNEED);
  }

 private:
  void Add(const MappedFile& file) {
    if (!file.bytes.empty()) starts_by_end_[file.bytes.data() + file.bytes.size()] = file.bytes.data();
  }

  std::map<const char*, const char*> starts_by_end_;
};

absl::Status Stream(const absl::Cord& contents, const Mappings& mappings, std::FILE* file) {
  constexpr size_t kStep = size_t{8} << 20;
  for (const absl::string_view chunk : contents.Chunks()) {
    for (size_t done = 0; done < chunk.size(); done += kStep) {
      const absl::string_view piece = chunk.substr(done, kStep);
      if (std::fwrite(piece.data(), 1, piece.size(), file) != piece.size()) return CannotWrite();
      mappings.Release(piece);
    }
  }
  return std::fflush(file) == 0 ? absl::OkStatus() : CannotWrite();
}

absl::Status StreamTo(const fs::path& path, const char* mode, const absl::Cord& contents, const Mappings& mappings) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return CannotWrite();
  const absl::Status status = Stream(contents, mappings, file);
  return std::fclose(file) == 0 || !status.ok() ? status : CannotWrite();
}

// A temporary file that will take the place of another. It is removed unless committed.
class Replacement {
 public:
  explicit Replacement(const fs::path& target)
      : target_(target), temporary_(target.parent_path() / absl::StrCat(".untwist-", std::random_device()(), ".tmp")) {}
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { std::remove(temporary_.c_str()); }

  absl::Status Write(const absl::Cord& contents, const Mappings& mappings) {
    std::error_code ignored;
    const fs::file_status old = fs::symlink_status(target_, ignored);
    if (fs::is_directory(old)) return Invalid("this is a directory, not a file");
    RETURN_IF_ERROR(StreamTo(temporary_, "wbx", contents, mappings));
    if (fs::is_regular_file(old)) fs::permissions(temporary_, old.permissions(), ignored);
    return absl::OkStatus();
  }

  absl::Status Commit() {
    return std::rename(temporary_.c_str(), target_.c_str()) == 0 ? absl::OkStatus() : CannotWrite();
  }

 private:
  fs::path target_;
  fs::path temporary_;
};

// The file that `path` leads to, so that a symbolic link is written through.
fs::path Resolved(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::canonical(path, error);
  return error ? fs::path(path) : resolved;
}

absl::Status WriteAlone(const std::string& path, const absl::Cord& contents, const Mappings& mappings) {
  if (path == "-") return Stream(contents, mappings, stdout);
  // A device or a pipe must be written to, not replaced.
  if (std::error_code ignored; fs::is_other(path, ignored)) return StreamTo(path, "wb", contents, mappings);
  Replacement file(Resolved(path));
  RETURN_IF_ERROR(file.Write(contents, mappings));
  return file.Commit();
}

}  // namespace

absl::Cord CordOf(const Tensor& tensor) {
  return absl::MakeCordFromExternal(tensor.bytes(), [tensor] {});
}

DataFile::DataFile(const Model& model, const std::string& model_path) : path_(model_path + ".data") {
  const bool source_stays = !model.source.has_value() || !IsSameFile(model.source->path, model_path);
  const auto is_ours = [&](const MappedFile& file) { return IsSameFile(file.path, path_); };
  for (int i = 1; source_stays && std::any_of(model.data_files.begin(), model.data_files.end(), is_ours); ++i) {
    path_ = absl::StrCat(model_path, ".", i, ".data");
  }
  location_ = fs::path(path_).filename().string();
}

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

absl::Status WriteFile(const std::string& path, const absl::Cord& contents) { return WriteAlone(path, contents, {}); }

absl::Status WriteFiles(const std::string& path, const absl::Cord& contents, const DataFile& data, const Model& model) {
  const Mappings mappings(model);
  if (data.contents().empty()) return WriteAlone(path, contents, mappings);
  if (std::error_code ignored; fs::is_other(path, ignored)) return Invalid("a device or pipe can have no data file");
  const std::string data_place = "data file " + Quoted(data.path());
  Replacement model_file(Resolved(path));
  Replacement data_file(data.path());
  RETURN_IF_ERROR(model_file.Write(contents, mappings));
  RETURN_IF_ERROR(At(data_place, data_file.Write(data.contents(), mappings)));

  // No signal may part the two renames: an old model would be left with new data.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const absl::Cleanup unblock = [&before] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  RETURN_IF_ERROR(At(data_place, data_file.Commit()));
  return model_file.Commit();
}

}  // namespace untwist::internal
