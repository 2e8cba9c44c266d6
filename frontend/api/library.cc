// The public C++ interface, in terms of the internal one.
#include <utility>

#include "frontend/api/graph/graph.h"
#include "frontend/api/report.h"
#include "frontend/api/request.h"
#include "frontend/explain/explain.h"
#include "frontend/formats/files.h"
#include "untwist/untwist.h"

namespace untwist {

using internal::OrThrow;

Model::Model(internal::Model model, std::vector<std::string> warnings)
    : model_(std::make_shared<const internal::Model>(std::move(model))), warnings_(std::move(warnings)) {}

Model Model::Read(const std::string& path) {
  std::vector<std::string> warnings;
  internal::Model model = OrThrow(internal::ReadModel(path, &warnings));
  return Model(std::move(model), std::move(warnings));
}

Model Model::FromOnnx(std::string bytes) { return Model(OrThrow(internal::ModelFromOnnx(std::move(bytes)))); }

Model Model::FromJson(std::string_view text) {
  std::vector<std::string> warnings;
  internal::Model model = OrThrow(internal::ModelFromJson(std::string(text), &warnings));
  return Model(std::move(model), std::move(warnings));
}

Model Model::FromGraph(const Graph& graph) {
  std::vector<std::string> warnings;
  internal::Model model = OrThrow(internal::ModelFromGraph(graph, &warnings));
  return Model(std::move(model), std::move(warnings));
}

void Model::Write(const std::string& path) const { OrThrow(internal::WriteModel(*model_, path)); }
std::string Model::ToOnnx() const { return OrThrow(internal::ModelToOnnx(*model_)); }
std::string Model::ToJson() const { return internal::ModelToJson(*model_); }
Graph Model::ToGraph() const { return OrThrow(internal::ModelToGraph(*model_)); }

Result Model::Optimize(const Options& options) const {
  const internal::Job job = OrThrow(internal::Job::For(*model_, {options}));
  internal::Optimized optimized = OrThrow(job.Optimize());
  return {Model(std::move(optimized.model)), internal::ReportAsJson(optimized.report)};
}

std::string Model::Explain(const Options& options) const {
  const internal::Job job = OrThrow(internal::Job::For(*model_, {options}));
  return internal::TextOf(OrThrow(job.Explain()).explanation);
}

}  // namespace untwist
