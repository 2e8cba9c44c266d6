// The public C++ interface, in terms of the internal one.
#include <utility>

#include "frontend/api/report.h"
#include "frontend/api/request.h"
#include "frontend/explain/explain.h"
#include "frontend/formats/files.h"
#include "untwist/untwist.h"

namespace untwist {

using internal::OrThrow;

Model::Model(internal::Model model) : model_(std::make_shared<const internal::Model>(std::move(model))) {}

Model Model::Read(const std::string& path) { return Model(OrThrow(internal::ReadModel(path))); }
Model Model::FromOnnx(std::string bytes) { return Model(OrThrow(internal::ModelFromOnnx(std::move(bytes)))); }
Model Model::FromJson(std::string_view text) { return Model(OrThrow(internal::ModelFromJson(std::string(text)))); }

void Model::Write(const std::string& path) const { OrThrow(internal::WriteModel(*model_, path)); }
std::string Model::ToOnnx() const { return OrThrow(internal::ModelToOnnx(*model_)); }
std::string Model::ToJson() const { return internal::ModelToJson(*model_); }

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
