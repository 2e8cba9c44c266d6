#include "frontend/formats/files.h"

#include <iostream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "frontend/formats/json/json.h"
#include "frontend/formats/onnx/onnx.h"
#include "frontend/formats/storage/input.h"
#include "frontend/formats/storage/npy.h"
#include "frontend/formats/storage/output.h"
#include "frontend/formats/storage/paths.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

enum class Format { kJson, kOnnx };

Format FormatOf(const std::string& path) {
  return path == "-" || absl::EndsWithIgnoreCase(path, ".json") ? Format::kJson : Format::kOnnx;
}

// No ONNX model starts with a brace or a comment.
Format FormatOf(const MappedFile& file) {
  const absl::string_view text = absl::StripLeadingAsciiWhitespace(absl::StripPrefix(file.bytes, "\xef\xbb\xbf"));
  const bool looks_like_json = absl::StartsWith(text, "{") || absl::StartsWith(text, "/");
  return looks_like_json && !absl::EndsWithIgnoreCase(file.path, ".onnx") ? Format::kJson : FormatOf(file.path);
}

absl::StatusOr<Model> ReadStandardInput(std::vector<std::string>* warnings) {
  std::ostringstream text;
  text << std::cin.rdbuf();
  RETURN_IF_ERROR(CheckHasContents(text.str()));
  return ReadJson(text.str(), nullptr, warnings);
}

absl::StatusOr<Model> Read(const std::string& path, std::vector<std::string>* warnings = nullptr) {
  if (path == "-") return ReadStandardInput(warnings);
  ASSIGN_OR_RETURN(const MappedFile file, MapFile(path));
  RETURN_IF_ERROR(CheckHasContents(file.bytes));
  DataFiles data(path);
  ASSIGN_OR_RETURN(Model model,
                   FormatOf(file) == Format::kJson ? ReadJson(file.bytes, &data, warnings) : ReadOnnx(file, data));
  model.source = file;
  model.data_files = data.files();
  return model;
}

// The data files of the model at `path`. What cannot be read as a model has none.
std::vector<MappedFile> DataFilesAt(const std::string& path) {
  absl::StatusOr<Model> model = Read(path);
  return model.ok() ? std::move(model->data_files) : std::vector<MappedFile>();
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

absl::StatusOr<Model> ReadModel(const std::string& path, std::vector<std::string>* warnings) {
  absl::StatusOr<Model> model = Read(path, warnings);
  if (!model.ok()) return At(path, Abridged(model.status()));
  if (warnings == nullptr) return model;
  for (std::string& warning : *warnings) warning = absl::StrCat(path, ": ", Abridged(Invalid(warning)).message());
  return model;
}

absl::StatusOr<Tensor> ReadArray(const std::string& path) {
  const absl::StatusOr<MappedFile> file = MapFile(path);
  absl::StatusOr<Tensor> tensor = file.ok() ? ReadNpy(*file) : file.status();
  return tensor.ok() ? tensor : At(path, Abridged(tensor.status()));
}

absl::Status CheckOutputs(const Model& input, const std::string& output, const std::vector<std::string>& others) {
  const auto check = [&](const std::string& path) {
    if (IsDataOf(input, path)) return Invalid(path, ": this would overwrite a data file of the input");
    return At(path, CheckWritable(path));
  };
  RETURN_IF_ERROR(check(output));
  std::vector<std::string> taken = {output};
  if (input.source.has_value()) taken.insert(taken.begin(), input.source->path);
  for (const std::string& path : others) {
    if (path.empty()) continue;
    RETURN_IF_ERROR(check(path));
    for (const std::string& other : taken) {
      if (IsSamePlace(path, other)) return Invalid(path, ": this would overwrite ", other);
    }
    if (IsNamedAsDataOf(output, path)) return Invalid(path, ": this would overwrite a data file of ", output);
    taken.push_back(path);
  }
  return absl::OkStatus();
}

absl::StatusOr<Written> AddModel(const Model& model, const std::string& path, Transaction& transaction) {
  const auto encode = [&](DataFile& data) -> absl::StatusOr<absl::Cord> {
    if (FormatOf(path) == Format::kOnnx) return WriteOnnx(model, data);
    return absl::Cord(WriteJson(model, IsStream(path) ? nullptr : &data));
  };
  return AddModelFiles(
      path, model, encode, [&] { return DataFilesAt(path); }, transaction);
}

absl::Status AddText(const std::string& path, absl::string_view text, Transaction& transaction) {
  return transaction.Add(InPlaceOf(path, absl::Cord(text)));
}

absl::Status WriteModel(const Model& model, const std::string& path) {
  Transaction transaction;
  RETURN_IF_ERROR(AddModel(model, path, transaction).status());
  return transaction.Commit();
}

absl::StatusOr<Model> ModelFromOnnx(std::string bytes) {
  if (bytes.empty()) return Invalid("the model is empty");
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  DataFiles none;
  absl::StatusOr<Model> model = ReadOnnx({"", *owner, owner}, none);
  return model.ok() ? std::move(model) : Abridged(model.status());
}

absl::StatusOr<Model> ModelFromJson(absl::string_view text, std::vector<std::string>* warnings) {
  absl::StatusOr<Model> model = ReadJson(text, nullptr, warnings);
  return model.ok() ? std::move(model) : Abridged(model.status());
}

absl::StatusOr<std::string> ModelToOnnx(Model model) {
  model.has_external_data = false;
  DataFile data("");
  ASSIGN_OR_RETURN(const absl::Cord contents, WriteOnnx(model, data));
  if (!data.contents().empty())
    return Unsupported("the model passes ONNX's 2 GiB, so it can only be written to a file");
  return std::string(contents);
}

std::string ModelToJson(const Model& model) { return WriteJson(model, nullptr); }

absl::Status WriteTextFile(const std::string& path, absl::string_view text) {
  Transaction transaction;
  RETURN_IF_ERROR(AddText(path, text, transaction));
  return transaction.Commit();
}

}  // namespace untwist::internal
