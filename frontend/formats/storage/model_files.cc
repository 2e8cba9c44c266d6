#include "frontend/formats/storage/model_files.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "frontend/formats/storage/paths.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

namespace fs = std::filesystem;

// A model's file and its data file.
struct Encoded {
  DataFile data;
  absl::Cord contents;

  int64_t bytes() const { return static_cast<int64_t>(contents.size() + data.contents().size()); }
};

absl::StatusOr<Encoded> EncodeWithDataAt(const std::string& data_path, const std::string& path, Encoder encode) {
  DataFile data(data_path);
  absl::StatusOr<absl::Cord> contents = encode(data);
  RETURN_IF_ERROR(At(path, contents.status()));
  return Encoded{std::move(data), *std::move(contents)};
}

// The first of `model_path`.data, `model_path`.1.data, ... that `is_free`.
std::string DataPath(const std::string& model_path, absl::FunctionRef<bool(const std::string&)> is_free) {
  std::string path = model_path + ".data";
  for (int i = 1; !is_free(path); ++i) path = absl::StrCat(model_path, ".", i, ".data");
  return path;
}

// Whether nothing that we know of reads `data_path` once `model` has replaced the model at `path`.
bool GoesWithOldModel(const std::string& data_path, const std::string& path, const Model& model,
                      const std::vector<MappedFile>& old_data) {
  // Behind a link, of either kind, the old model lives on under another name.
  std::error_code ignored;
  if (fs::is_symlink(path, ignored) || fs::hard_link_count(path, ignored) != 1) return false;
  if (IsDataOf(model, data_path) && !(model.source && IsSameFile(model.source->path, path))) return false;
  return std::ranges::any_of(old_data,
                             [&](const MappedFile& file) { return EntryOf(file.path) == EntryOf(data_path); });
}

// Weights are open to nobody to whom the old model or its weights were closed.
std::optional<fs::perms> PermissionsOfData(const std::string& path, const std::vector<MappedFile>& old_data) {
  std::optional<fs::perms> permissions = PermissionsOf(path);
  if (!permissions) return std::nullopt;
  for (const MappedFile& file : old_data) *permissions &= PermissionsOf(file.path).value_or(fs::perms::all);
  return permissions;
}

}  // namespace

absl::StatusOr<Written> AddModelFiles(const std::string& path, const Model& model, Encoder encode,
                                      OldDataFiles old_data_files, Transaction& transaction) {
  transaction.ReadsFrom(model);
  ASSIGN_OR_RETURN(Encoded encoded, EncodeWithDataAt(path + ".data", path, encode));
  if (IsNullDevice(path)) return Written{encoded.bytes()};
  if (encoded.data.contents().empty()) {
    Transaction::Output output = InPlaceOf(path, encoded.contents);
    output.is_model = true;
    RETURN_IF_ERROR(transaction.Add(std::move(output)));
    return Written{encoded.bytes()};
  }
  if (IsStream(path)) return Invalid(path, ": a device or pipe can have no data file");

  const std::vector<MappedFile> old_data = old_data_files();
  const std::string data_path = DataPath(
      path, [&](const std::string& name) { return !Exists(name) || GoesWithOldModel(name, path, model, old_data); });
  if (data_path != encoded.data.path()) {
    ASSIGN_OR_RETURN(encoded, EncodeWithDataAt(data_path, path, encode));
  }

  // A link at `path` is not written through, since the data file would not be beside what it leads to.
  const auto add = [&](const Encoded& files) {
    RETURN_IF_ERROR(transaction.Add({absl::StrCat(path, ": data file ", Quoted(files.data.path())), files.data.path(),
                                     files.data.contents(), PermissionsOfData(path, old_data), /*is_model=*/true}));
    return transaction.Add({path, path, files.contents, PermissionsOf(path), /*is_model=*/true});
  };
  // Two files cannot be replaced at once. So where the old model reads the data file, a model that reads a spare copy
  // of the new data takes its place first.
  if (Exists(data_path)) {
    ASSIGN_OR_RETURN(const Encoded interim, EncodeWithDataAt(DataPath(path, std::not_fn(Exists)), path, encode));
    RETURN_IF_ERROR(add(interim));
    transaction.Remove(interim.data.path());
  }
  RETURN_IF_ERROR(add(encoded));
  return Written{encoded.bytes(), data_path};
}

bool IsNamedAsDataOf(const std::string& model_path, const std::string& path) {
  const std::string entry = EntryOf(Resolved(path));
  absl::string_view rest = entry;
  int number = 0;
  return absl::ConsumePrefix(&rest, EntryOf(model_path).string()) && absl::ConsumeSuffix(&rest, ".data") &&
         (rest.empty() || (absl::ConsumePrefix(&rest, ".") && absl::SimpleAtoi(rest, &number)));
}

bool IsDataOf(const Model& model, const std::string& path) {
  return std::ranges::any_of(model.data_files, [&](const MappedFile& file) { return IsSameFile(file.path, path); });
}

}  // namespace untwist::internal
