#include "frontend/formats/storage/transaction.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <functional>
#include <iterator>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "frontend/formats/storage/paths.h"
#include "ir/mapping.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite() { return Invalid("cannot write the file: ", std::strerror(errno)); }

absl::Status NotAFile() { return Invalid("this is a directory, not a file"); }

sigset_t SignalsOfFailedWrites() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  return signals;
}

const char* StartOf(const MappedFile& file) { return file.bytes.data(); }

// Gives back the pages of `bytes`, if they are part of one of `files`, which are in order of address.
void Release(const std::vector<MappedFile>& files, absl::string_view bytes) {
  const auto next = std::ranges::upper_bound(files, bytes.data(), std::less<>(), StartOf);
  if (next == files.begin()) return;
  const MappedFile& file = *std::prev(next);
  if (std::less<>()(bytes.data(), StartOf(file) + file.bytes.size())) ReleasePages(file.owner, bytes);
}

// Opening /dev/stdout anew would not continue where the descriptor stands.
int OpenStream(const std::string& path) {
  const std::optional<int> ours = DescriptorOf(path);
  return ours ? fcntl(*ours, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
}

// At no moment has the file more permissions than it is to have.
int Create(const std::string& path, const Transaction::Output& output) {
  const auto mode = static_cast<mode_t>(output.permissions.value_or(fs::perms{0666}));
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0) return descriptor;
  if (output.permissions) fchmod(descriptor, mode);  // The umask may have taken some.
#ifdef __linux__
  // With its blocks set aside, a file is written a third faster. If that fails, the writes tell why.
  static_cast<void>(fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(output.contents.size())));
#endif
  return descriptor;
}

void SyncFolderOf(const std::string& path) {
  if (const int folder = open(FolderOf(path).c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

}  // namespace

HeldSignals::HeldSignals(const sigset_t& signals) { pthread_sigmask(SIG_BLOCK, &signals, &before_); }

HeldSignals::~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

Transaction::Transaction() : held_(SignalsOfFailedWrites()) {}

Transaction::~Transaction() {
  for (const Pending& file : pending_) {
    if (!file.temporary.empty()) std::remove(file.temporary.c_str());
  }
}

void Transaction::ReadsFrom(const Model& model) {
  if (model.source.has_value()) inputs_.push_back(*model.source);
  inputs_.insert(inputs_.end(), model.data_files.begin(), model.data_files.end());
  std::ranges::sort(inputs_, std::less<>(), StartOf);
}

// Also true of what is named as a data file of an input.
bool Transaction::IsInput(const std::string& path) const {
  return std::ranges::any_of(inputs_, [&](const MappedFile& file) {
    const fs::path input = file.path;
    return IsSameFile(input, path) || (IsSameFile(FolderOf(input), FolderOf(path)) &&
                                       fs::path(path).filename().string().starts_with(input.filename().string()));
  });
}

// Closes `descriptor`. If that is negative, errno says why.
absl::Status Transaction::Write(const absl::Cord& contents, int descriptor, bool syncs) const {
  if (descriptor < 0) return CannotWrite();
  std::FILE* file = fdopen(descriptor, "wb");
  absl::Status status = [&] {
    if (file == nullptr) return CannotWrite();
    for (const absl::string_view chunk : contents.Chunks()) {
      for (size_t done = 0; done < chunk.size(); done += kMappedStep) {
        const absl::string_view piece = chunk.substr(done, kMappedStep);
        if (std::fwrite(piece.data(), 1, piece.size(), file) != piece.size()) return CannotWrite();
        Release(inputs_, piece);
      }
    }
    return std::fflush(file) == 0 && (!syncs || fsync(descriptor) == 0) ? absl::OkStatus() : CannotWrite();
  }();
  if ((file != nullptr ? std::fclose(file) : close(descriptor)) != 0) status.Update(CannotWrite());
  return status;
}

absl::Status Transaction::Add(Output output) {
  if (std::error_code ignored; fs::is_directory(output.path, ignored)) return At(output.name, NotAFile());
  Pending& file = pending_.emplace_back(Pending{std::move(output)});
  const std::string& path = file.output.path;
  if (IsStream(path)) return absl::OkStatus();
  file.temporary = FolderOf(path) / absl::StrCat(".untwist-", std::random_device()(), ".tmp");
  // What a power cut takes can be made again, as long as the input is not among it.
  file.syncs = IsInput(path);
  return At(file.output.name, Write(file.output.contents, Create(file.temporary, file.output), file.syncs));
}

absl::Status Transaction::Commit() {
  std::stable_partition(pending_.begin(), pending_.end(), [](const Pending& file) { return !file.output.is_model; });
  for (const auto& [output, temporary, syncs] : pending_) {
    if (temporary.empty()) RETURN_IF_ERROR(At(output.name, Write(output.contents, OpenStream(output.path), syncs)));
  }
  // Signals that can wait do, so that they leave nothing to tidy.
  sigset_t all;
  sigfillset(&all);
  const HeldSignals held(all);
  for (const auto& [output, temporary, syncs] : pending_) {
    if (temporary.empty()) continue;
    if (std::rename(temporary.c_str(), output.path.c_str()) != 0) return At(output.name, CannotWrite());
    // A power cut must not keep a later rename and lose this one.
    if (syncs) SyncFolderOf(output.path);
  }
  for (const std::string& path : removals_) std::remove(path.c_str());
  pending_.clear();
  return absl::OkStatus();
}

std::optional<fs::perms> PermissionsOf(const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  return fs::is_regular_file(status) ? std::optional(status.permissions()) : std::nullopt;
}

Transaction::Output InPlaceOf(const std::string& path, absl::Cord contents) {
  return {path, IsStream(path) ? path : Resolved(path).string(), std::move(contents), PermissionsOf(path)};
}

absl::Status CheckWritable(const std::string& path) {
  if (IsStream(path)) return absl::OkStatus();
  if (std::error_code ignored; fs::is_directory(path, ignored)) return NotAFile();
  return access((FolderOf(Resolved(path)) / ".").c_str(), W_OK) == 0 ? absl::OkStatus() : CannotWrite();
}

}  // namespace untwist::internal
