// Writing a model with its data file, so that no model ever meets the data of another.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "frontend/formats/storage/output.h"
#include "frontend/formats/storage/transaction.h"
#include "ir/model.h"

namespace untwist::internal {

// Gives the contents of a model's file, and fills its data file.
using Encoder = absl::FunctionRef<absl::StatusOr<absl::Cord>(DataFile& data)>;

// Gives the data files of the model that is about to be replaced.
using OldDataFiles = absl::FunctionRef<std::vector<MappedFile>()>;

struct Written {
  int64_t bytes = 0;      // Of both files.
  std::string data_path;  // Empty if there is no data file.
};

// Adds a model at `path`, and its data file unless that is empty. At every moment of the commit `path` is the old
// model or the new one, with its own data.
//
// The data file is the first of `path`.data, `path`.1.data, ... that is free, or that goes with the model being
// replaced. Any other may hold the weights of a model that was renamed. Errors start with `path`.
absl::StatusOr<Written> AddModelFiles(const std::string& path, const Model& model, Encoder encode,
                                      OldDataFiles old_data_files, Transaction& transaction);

// Whether `path` is one of those names, for a model at `model_path`.
bool IsNamedAsDataOf(const std::string& model_path, const std::string& path);

// Whether `path` leads to a data file that `model` was read from.
bool IsDataOf(const Model& model, const std::string& path);

}  // namespace untwist::internal
