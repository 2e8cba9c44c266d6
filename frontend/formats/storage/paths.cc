#include "frontend/formats/storage/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/numbers.h"

namespace untwist::internal {
namespace {

namespace fs = std::filesystem;

// The descriptor of a process that `path` leads through, as /dev/stdout leads through /proc/71/fd/1.
std::optional<fs::path> DescriptorEntryOf(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks && !error; ++links) {
    path = EntryOf(path);
    const fs::path folder = path.parent_path();
    if (folder == "/dev/fd" || (folder.string().starts_with("/proc/") && folder.filename() == "fd")) return path;
    path = folder / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

}  // namespace

fs::path FolderOf(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path Resolved(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::canonical(path, error);
  return error ? path : resolved;
}

fs::path EntryOf(const fs::path& path) { return Resolved(FolderOf(path)) / path.filename(); }

bool Exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

bool IsStream(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored) || DescriptorEntryOf(path).has_value();
}

std::optional<int> DescriptorOf(const std::string& path) {
  if (path == "-") return STDOUT_FILENO;
  const std::optional<fs::path> entry = DescriptorEntryOf(path);
  if (!entry || entry->parent_path() != Resolved("/dev/fd")) return std::nullopt;
  int number = 0;
  return absl::SimpleAtoi(entry->filename().string(), &number) ? std::optional(number) : std::nullopt;
}

bool IsNullDevice(const std::string& path) {
  struct stat file {};
  struct stat null {};
  return stat(path.c_str(), &file) == 0 && S_ISCHR(file.st_mode) && stat("/dev/null", &null) == 0 &&
         file.st_rdev == null.st_rdev;
}

bool IsSamePlace(const std::string& a, const std::string& b) {
  if (a == "-" || b == "-") return a == b;
  return !(IsStream(a) && IsStream(b)) && EntryOf(Resolved(a)) == EntryOf(Resolved(b));
}

}  // namespace untwist::internal
