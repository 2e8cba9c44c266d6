#include "frontend/formats/storage/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "ir/mapping.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite() { return Invalid("cannot write the file: ", std::strerror(errno)); }

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

bool Exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

// A device or a pipe must be written to, not replaced.
bool IsStream(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored);
}

fs::path FolderOf(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// The files that a model has mapped.
class Mappings {
 public:
  Mappings() = default;
  explicit Mappings(const Model& model) {
    if (model.source.has_value()) Add(*model.source);
    for (const MappedFile& file : model.data_files) Add(file);
  }

  // Whether `path` is one of them, or is named as a data file of one.
  bool Holds(const std::string& path) const {
    return std::ranges::any_of(files_by_end_, [&](const auto& entry) {
      const fs::path mapped = entry.second->path;
      return IsSameFile(mapped, path) || (IsSameFile(FolderOf(mapped), FolderOf(path)) &&
                                          fs::path(path).filename().string().starts_with(mapped.filename().string()));
    });
  }

  // Gives back the pages of `bytes`, if they are part of a mapping.
  void Release(absl::string_view bytes) const {
    const auto found = files_by_end_.upper_bound(bytes.data());
    if (found == files_by_end_.end() || std::less<>()(bytes.data(), found->second->bytes.data())) return;
    ReleasePages(found->second->owner, bytes);
  }

 private:
  void Add(const MappedFile& file) {
    if (!file.bytes.empty()) files_by_end_[file.bytes.data() + file.bytes.size()] = &file;
  }

  std::map<const char*, const MappedFile*> files_by_end_;
};

absl::Status Stream(const absl::Cord& contents, const Mappings& mappings, std::FILE* file) {
  for (const absl::string_view chunk : contents.Chunks()) {
    for (size_t done = 0; done < chunk.size(); done += kMappedStep) {
      const absl::string_view piece = chunk.substr(done, kMappedStep);
      if (std::fwrite(piece.data(), 1, piece.size(), file) != piece.size()) return CannotWrite();
      mappings.Release(piece);
    }
  }
  return std::fflush(file) == 0 ? absl::OkStatus() : CannotWrite();
}

absl::Status StreamTo(const fs::path& path, const char* mode, const absl::Cord& contents, const Mappings& mappings,
                      bool syncs = false) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return CannotWrite();
#ifdef __linux__
  // With its blocks set aside, a file is written a third faster. If that fails, the writes tell why.
  static_cast<void>(fallocate(fileno(file), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(contents.size())));
#endif
  absl::Status status = Stream(contents, mappings, file);
  if (status.ok() && syncs && fsync(fileno(file)) != 0) status = CannotWrite();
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
    // What a power cut takes can be made again, as long as the input is not among it.
    syncs_ = mappings.Holds(target_);
    RETURN_IF_ERROR(StreamTo(temporary_, "wbx", contents, mappings, syncs_));
    if (fs::is_regular_file(old)) fs::permissions(temporary_, old.permissions(), ignored);
    return absl::OkStatus();
  }

  absl::Status Commit() {
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return CannotWrite();
    if (!syncs_) return absl::OkStatus();
    // A power cut must not keep a later rename and lose this one.
    if (const int folder = open(FolderOf(target_).c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
      fsync(folder);
      close(folder);
    }
    return absl::OkStatus();
  }

 private:
  fs::path target_;
  fs::path temporary_;
  bool syncs_ = false;
};

// The file that `path` leads to, so that a symbolic link is written through.
fs::path Resolved(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::canonical(path, error);
  return error ? fs::path(path) : resolved;
}

// The name `path` in its real folder. Unlike Resolved, this may be a link.
fs::path EntryOf(const fs::path& path) { return Resolved(FolderOf(path)) / path.filename(); }

absl::Status WriteAlone(const std::string& path, const absl::Cord& contents, const Mappings& mappings) {
  if (path == "-") return Stream(contents, mappings, stdout);
  if (IsStream(path)) return StreamTo(path, "wb", contents, mappings);
  Replacement file(Resolved(path));
  RETURN_IF_ERROR(file.Write(contents, mappings));
  return file.Commit();
}

// The first of `model_path`.data, `model_path`.1.data, ... that `is_free`.
std::string DataPath(const std::string& model_path, absl::FunctionRef<bool(const std::string&)> is_free) {
  std::string path = model_path + ".data";
  for (int i = 1; !is_free(path); ++i) path = absl::StrCat(model_path, ".", i, ".data");
  return path;
}

bool IsDataOf(const Model& model, const std::string& path) {
  return std::ranges::any_of(model.data_files, [&](const MappedFile& file) { return IsSameFile(file.path, path); });
}

// Adds the data file and then the model, in the order in which they must take their places. A symbolic link is not
// written through, since the data file would not be beside what it leads to.
absl::Status PreparePair(const std::string& path, const absl::Cord& contents, const DataFile& data,
                         const Mappings& mappings, std::list<Replacement>& files) {
  RETURN_IF_ERROR(
      At("data file " + Quoted(data.path()), files.emplace_back(data.path()).Write(data.contents(), mappings)));
  return files.emplace_back(path).Write(contents, mappings);
}

}  // namespace

absl::Cord CordOf(const Tensor& tensor) {
  return absl::MakeCordFromExternal(tensor.bytes(), [tensor] {});
}

DataFile::DataFile(const std::string& path) : path_(path), location_(fs::path(path).filename().string()) {}

DataFile::DataFile(const Model& model, const std::string& model_path)
    : DataFile(DataPath(model_path, [&](const std::string& path) {
        return !IsDataOf(model, path) ||
               (model.source.has_value() && Resolved(model.source->path) == EntryOf(model_path));
      })) {}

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

absl::Status WriteFiles(const std::string& path, const Model& model, Encoder encode) {
  const Mappings mappings(model);
  DataFile data(model, path);
  ASSIGN_OR_RETURN(const absl::Cord contents, encode(data));
  if (data.contents().empty()) return WriteAlone(path, contents, mappings);
  if (IsStream(path)) return Invalid("a device or pipe can have no data file");

  // Two files cannot be replaced at once. So where the old model may read the data file, a model that reads a spare
  // copy of the new data takes its place first.
  std::list<Replacement> files;
  std::optional<DataFile> spare;
  if (Exists(path) && Exists(data.path())) {
    spare.emplace(DataPath(path, std::not_fn(Exists)));
    ASSIGN_OR_RETURN(const absl::Cord interim, encode(*spare));
    RETURN_IF_ERROR(PreparePair(path, interim, *spare, mappings, files));
  }
  RETURN_IF_ERROR(PreparePair(path, contents, data, mappings, files));

  // Signals that can wait do, so that they leave nothing to tidy.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const absl::Cleanup unblock = [&before] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  for (Replacement& file : files) RETURN_IF_ERROR(file.Commit());
  if (spare) std::remove(spare->path().c_str());
  return absl::OkStatus();
}

absl::Status CheckWritable(const std::string& path, const Model& source) {
  if (IsStream(path)) return absl::OkStatus();
  if (std::error_code ignored; fs::is_directory(path, ignored)) return Invalid("this is a directory, not a file");
  if (IsDataOf(source, path)) return Invalid("this would overwrite a data file of the input");
  return access((FolderOf(Resolved(path)) / ".").c_str(), W_OK) == 0 ? absl::OkStatus() : CannotWrite();
}

bool IsSamePlace(const std::string& a, const std::string& b) {
  if (a == "-" || b == "-") return a == b;
  return !IsStream(a) && EntryOf(Resolved(a)) == EntryOf(Resolved(b));
}

}  // namespace untwist::internal
