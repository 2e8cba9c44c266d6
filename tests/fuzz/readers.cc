// Gives the same bytes to every reader. None may crash, and a model that is read must survive being written.
#include "frontend/formats/cost_file.h"
#include "frontend/formats/egraph_file.h"
#include "frontend/formats/json/json.h"
#include "frontend/formats/onnx/onnx.h"
#include "frontend/formats/rule_file.h"
#include "frontend/formats/storage/npy.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

std::optional<std::string> AsOnnx(const Model& model) {
  DataFile data("unwritten.data");
  const absl::StatusOr<absl::Cord> bytes = WriteOnnx(model, data);
  return bytes.ok() ? std::optional(std::string(*bytes)) : std::nullopt;
}

void CheckSurvives(const Model& model) {
  const std::string text = WriteJson(model, nullptr);
  const absl::StatusOr<Model> again = ReadJson(text, nullptr);
  UNTWIST_CHECK(again.ok());
  UNTWIST_CHECK(WriteJson(*again, nullptr) == text);
  UNTWIST_CHECK(AsOnnx(*again) == AsOnnx(model));
}

void ReadEveryWay(absl::string_view bytes) {
  DataFiles data(UNTWIST_EXAMPLES "/model");
  for (const absl::StatusOr<Model>& model : {ReadJson(bytes, &data), ReadOnnx({"", bytes}, data)}) {
    if (model.ok()) CheckSurvives(*model);
  }
  ParseCostModel(bytes).IgnoreError();
  ParseRuleFile(bytes, /*opset=*/18).IgnoreError();
  if (const absl::StatusOr<EGraphFile> file = ParseEGraph(bytes); file.ok()) {
    const absl::StatusOr<dag::Choice> choice = dag::Extract(file->problem);
    if (choice.ok()) UNTWIST_CHECK(choice->lower_bound <= choice->cost && !ChoiceAsJson(*file, *choice).empty());
  }
  ReadNpy({"", bytes}).IgnoreError();
}

}  // namespace
}  // namespace untwist::internal

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  untwist::internal::ReadEveryWay({bytes, size});
  return 0;
}
