// Writing several files, all or none.
#pragma once

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "ir/model.h"

namespace untwist::internal {

// Holds back signals from this thread while it lives.
class HeldSignals {
 public:
  explicit HeldSignals(const sigset_t& signals);
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

 private:
  sigset_t before_;
};

// Files are written under temporary names, and take their places only in Commit. Streams wait until then too. Without
// Commit nothing changes, and nothing is left behind. Every error starts with the name of an output.
class Transaction {
 public:
  struct Output {
    std::string name;  // For errors.
    std::string path;  // A link is replaced, unless it leads to a stream.
    absl::Cord contents;
    std::optional<std::filesystem::perms> permissions;  // By default, those of any new file.
    bool is_model = false;                              // Or a model's data file.
  };

  Transaction();
  ~Transaction();

  // Says that the outputs to come are made from `model`. Pages of its mapped files leave our memory once they are
  // copied, and whatever replaces one of those files reaches the disk first.
  void ReadsFrom(const Model& model);

  absl::Status Add(Output output);

  // Has Commit remove `path` in the end.
  void Remove(const std::string& path) { removals_.push_back(path); }

  // Writes the streams, and then puts the files in place. Each goes in the order of Add, but for models, which go last.
  absl::Status Commit();

 private:
  struct Pending {
    Output output;
    std::string temporary;  // Empty for a stream.
    bool syncs = false;
  };

  bool IsInput(const std::string& path) const;
  absl::Status Write(const absl::Cord& contents, int descriptor, bool syncs) const;

  // A closed pipe or a limit on file size must not end the process before we have tidied up.
  HeldSignals held_;
  std::vector<MappedFile> inputs_;  // By address.
  std::vector<Pending> pending_;
  std::vector<std::string> removals_;
};

// The permissions of the file that `path` leads to, if there is one.
std::optional<std::filesystem::perms> PermissionsOf(const std::string& path);

// An output that replaces the file at the end of the links from `path`, and keeps its permissions.
Transaction::Output InPlaceOf(const std::string& path, absl::Cord contents);

// What can be told in advance of writing `path`. Errors do not name it.
absl::Status CheckWritable(const std::string& path);

}  // namespace untwist::internal
