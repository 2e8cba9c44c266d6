#include "frontend/files.h"

#include <iostream>
#include <sstream>

#include "absl/strings/match.h"
#include "frontend/json/json.h"
#include "frontend/onnx/onnx.h"
#include "frontend/storage/input.h"
#include "frontend/storage/npy.h"
#include "frontend/storage/output.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

enum class Format { kJson, kOnnx };

absl::StatusOr<Format> FormatOf(const std::string& path) {
  if (path == "-" || absl::EndsWithIgnoreCase(path, ".json")) return Format::kJson;
  if (absl::EndsWithIgnoreCase(path, ".onnx")) return Format::kOnnx;
  return Invalid("the name must end in .onnx or .json, which picks the format");
}

absl::Status CheckHasContents(absl::string_view bytes) {
  if (bytes.empty()) return Invalid("the file is empty");
  if (absl::StartsWith(bytes, "version https://git-lfs.")) {
    return Invalid("this is a Git LFS pointer, not the model; fetch that with `git lfs pull`");
  }
  return absl::OkStatus();
}

absl::StatusOr<Model> ReadStandardInput() {
  std::ostringstream text;
  text << std::cin.rdbuf();
  RETURN_IF_ERROR(CheckHasContents(text.str()));
  return ReadJson(text.str(), nullptr);
}

absl::StatusOr<Model> Read(const std::string& path) {
  if (path == "-") return ReadStandardInput();
  ASSIGN_OR_RETURN(const MappedFile file, MapFile(path));
  ASSIGN_OR_RETURN(const Format format, FormatOf(path));
  RETURN_IF_ERROR(CheckHasContents(file.bytes));
  DataFiles data(path);
  ASSIGN_OR_RETURN(Model model, format == Format::kJson ? ReadJson(file.bytes, &data) : ReadOnnx(file, data));
  model.source = file;
  model.data_files = data.files();
  return model;
}

absl::Status Write(const Model& model, const std::string& path) {
  ASSIGN_OR_RETURN(const Format format, FormatOf(path));
  DataFile data(model, path);
  ASSIGN_OR_RETURN(const absl::Cord contents, format == Format::kOnnx
                                                  ? WriteOnnx(model, data)
                                                  : absl::Cord(WriteJson(model, path == "-" ? nullptr : &data)));
  return WriteFiles(path, contents, data, model);
}

// Cuts the middle out of a message that deep nesting or a huge name has made too long to read.
absl::Status Abridged(const absl::Status& status) {
  constexpr size_t kEnd = 400;
  const absl::string_view text = status.message();
  if (text.size() <= 2 * kEnd) return status;
  const auto start_of_character = [&](size_t at) {
    while (at > 0 && (text[at] & 0xc0) == 0x80) --at;
    return at;
  };
  return {status.code(), absl::StrCat(text.substr(0, start_of_character(kEnd)), " ... ",
                                      text.substr(start_of_character(text.size() - kEnd)))};
}

}  // namespace

absl::StatusOr<Model> ReadModel(const std::string& path) {
  absl::StatusOr<Model> model = Read(path);
  if (!model.ok()) return At(path, Abridged(model.status()));
  return model;
}

absl::StatusOr<Tensor> ReadArray(const std::string& path) {
  const absl::StatusOr<MappedFile> file = MapFile(path);
  absl::StatusOr<Tensor> tensor = file.ok() ? ReadNpy(*file) : file.status();
  return tensor.ok() ? tensor : At(path, Abridged(tensor.status()));
}

absl::Status WriteModel(const Model& model, const std::string& path) { return At(path, Write(model, path)); }

absl::Status WriteTextFile(const std::string& path, absl::string_view text) {
  return At(path, WriteFile(path, absl::Cord(text)));
}

}  // namespace untwist::internal
