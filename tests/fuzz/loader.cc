// Takes whatever reads as a model into the e-graph, through a short search and out again. The result must be valid.
#include "frontend/driver/optimize.h"
#include "frontend/formats/json/json.h"
#include "frontend/formats/onnx/onnx.h"
#include "ir/infer.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

void LoadAndExtract(absl::string_view bytes) {
  DataFiles data(UNTWIST_EXAMPLES "/model");
  absl::StatusOr<Model> model = ReadOnnx({"", bytes}, data);
  if (!model.ok()) model = ReadJson(bytes, &data);
  if (!model.ok()) return;
  const absl::StatusOr<Optimized> optimized = Optimize(*model, {.max_enodes = 500});
  if (optimized.ok()) UNTWIST_CHECK(Infer(optimized->model).ok());
}

}  // namespace
}  // namespace untwist::internal

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  untwist::internal::LoadAndExtract({bytes, size});
  return 0;
}
