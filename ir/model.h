// A graph, with what is needed to understand its operators.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "ir/graph.h"

namespace untwist::internal {

struct OpsetImport {
  std::string domain;
  int64_t version = 0;
  Extras extras;
};

// The version of the standard operators among `opsets`, or 0 if there is none.
inline int64_t StandardVersion(const std::vector<OpsetImport>& opsets) {
  for (const OpsetImport& entry : opsets) {
    if (IsStandardDomain(entry.domain)) return entry.version;
  }
  return 0;
}

// Whether `opsets` give the standard operators two versions. Runtimes differ on which of them counts.
inline bool HasTwoStandardVersions(const std::vector<OpsetImport>& opsets) {
  return std::any_of(opsets.begin(), opsets.end(), [&](const OpsetImport& entry) {
    return IsStandardDomain(entry.domain) && entry.version != StandardVersion(opsets);
  });
}

// An operator that the model defines. Nodes call it by its domain, name and overload.
struct Function {
  std::string name;
  std::string domain;
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> parameters;  // The attributes that have no default.
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
  std::vector<Declaration> value_info;
  std::vector<OpsetImport> opsets;
  Extras extras;
};

// A file that is mapped into memory for as long as `owner` lives.
struct MappedFile {
  std::string path;
  absl::string_view bytes;
  std::shared_ptr<const void> owner;
};

struct Model {
  Graph graph;
  int64_t ir_version = 8;
  std::vector<OpsetImport> opsets;

  // Whether the file describes training steps. They name the graph's values and update its constants.
  bool has_training = false;

  Extras extras;

  std::vector<Function> functions;
  std::optional<std::string> producer_name;
  std::optional<std::string> producer_version;
  std::optional<std::string> domain;
  std::optional<int64_t> model_version;

  // Whether, as ONNX, the model keeps its large tensors in a separate file.
  bool has_external_data = false;

  // The file that the model was read from, if any, and the data files that it names.
  std::optional<MappedFile> source;
  std::vector<MappedFile> data_files;

  // The version of the standard operators, or 0 if the model imports none, or two.
  int64_t opset() const { return HasTwoStandardVersions(opsets) ? 0 : StandardVersion(opsets); }
};

}  // namespace untwist::internal
