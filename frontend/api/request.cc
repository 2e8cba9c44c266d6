#include "frontend/api/request.h"

#include <algorithm>
#include <limits>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "frontend/api/interface_layouts.h"
#include "frontend/driver/untouchable.h"
#include "frontend/edit/cut.h"
#include "frontend/edit/declare.h"
#include "frontend/edit/precision.h"
#include "frontend/edit/residual_sums.h"
#include "frontend/edit/unshare.h"
#include "frontend/formats/json/walk.h"
#include "frontend/formats/rule_file.h"
#include "frontend/formats/target_file.h"
#include "ir/flow/calls.h"
#include "ir/names.h"
#include "ir/ops/support.h"
#include "ir/ops/table.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int64_t kMostLayouts = 256;
constexpr double kToleranceOfApproximations = 0.01;

absl::Status CheckRange(absl::string_view what, std::optional<int64_t> value, int64_t least,
                        int64_t most = std::numeric_limits<int64_t>::max()) {
  if (!value || (*value >= least && *value <= most)) return absl::OkStatus();
  return Invalid("the limit on ", what, " must be at ", *value < least ? "least " : "most ",
                 *value < least ? least : most, ", not ", *value);
}

// The target, with the user's rules added to its own.
absl::StatusOr<TargetFile> TargetFor(const Request& request, const Model& model) {
  if (request.opset && (*request.opset < kOldestOpset || *request.opset > kNewestOpset)) {
    return Invalid("the opset must be from ", kOldestOpset, " to ", kNewestOpset, ", not ", *request.opset);
  }
  ASSIGN_OR_RETURN(TargetFile file, FindTarget({request.target, request.cost, request.opset}, model.opset()));
  if (request.rules.empty()) return file;
  ASSIGN_OR_RETURN(file.rules, ReadRuleFile(request.rules, file.target.opset.value_or(model.opset()), file.rules));
  return file;
}

absl::Status Annotate(const TargetFile& file, Model& model) {
  const UserOperators& operators = file.rules.operators;
  if (operators.definitions.empty() && operators.conducts.empty()) return absl::OkStatus();
  const int64_t opset = file.target.opset.value_or(model.opset());
  std::set<std::string> functions;  // A model's own function says what an operator is.
  for (const Function& function : model.functions) functions.insert(function.domain + "." + function.name);
  return EditGraphs(model, [&](Graph& graph, Whereabouts where) {
    for (Node& node : graph.nodes) {
      if (where.function == nullptr && !functions.contains(OperatorOf(node))) operators.Annotate(node, opset);
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<Options> OptionsFor(const Request& request, TargetFile file) {
  RETURN_IF_ERROR(CheckRange("folded bytes", request.max_fold_bytes, 0));
  RETURN_IF_ERROR(CheckRange("the rank", request.max_rank, 1, kMaxRank));
  RETURN_IF_ERROR(CheckRange("layouts", request.max_layouts, 1, kMostLayouts));
  RETURN_IF_ERROR(CheckRange("e-nodes", request.max_enodes, 1));
  RETURN_IF_ERROR(CheckRange("iterations", request.max_iterations, 1));

  Options options;
  ASSIGN_OR_RETURN(options.time_limit, TimeLimitOf(request));
  options.costs = std::move(file.costs);
  options.target = std::move(file.target);
  if (!file.rules.rules.empty() || !file.rules.operators.definitions.empty()) {
    options.users_rules = [users = std::move(file.rules)] {
      std::vector<Rule> rules = users.operators.Rules();
      for (const UserRule& rule : users.rules) rules.push_back(RuleOf(rule));
      return rules;
    };
  }
  for (const auto& [name, size] : request.typical) options.costs.sizes[name] = size;
  options.max_rank = request.max_rank;
  options.max_layouts = static_cast<int>(request.max_layouts.value_or(options.max_layouts));
  options.max_enodes = request.max_enodes;
  options.max_iterations = request.max_iterations;
  return options;
}

std::vector<Declaration> InputsWithoutDefaults(const Graph& graph) {
  absl::flat_hash_set<absl::string_view> defaults;
  for (const Constant& constant : graph.constants) defaults.insert(constant.name);
  std::vector<Declaration> inputs = graph.inputs;
  std::erase_if(inputs, [&](const Declaration& input) { return defaults.contains(input.name); });
  return inputs;
}

absl::Status NameOnlyInput(const Graph& graph, FixedSizes& sizes) {
  for (auto& [name, shape] : sizes.shapes) {
    if (!name.empty()) continue;
    const std::vector<Declaration> inputs = InputsWithoutDefaults(graph);
    if (inputs.size() != 1) return Invalid("the graph has ", inputs.size(), " inputs, so a shape needs a name");
    name = inputs[0].name;
  }
  return absl::OkStatus();
}

// Opens the fixed sizes that `sizes` contradicts. What the graph declares of other values is then stale.
void OpenSizes(const FixedSizes& sizes, Graph& graph) {
  bool has_opened = false;
  for (const auto& [name, shape] : sizes.shapes) {
    const auto input = std::ranges::find(graph.inputs, name, &Declaration::name);
    if (input == graph.inputs.end() || !input->shape || input->shape->size() != shape.size()) continue;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      auto& size = (*input->shape)[axis].size;
      if (shape[axis] == FixedSizes::kAsItIs) continue;
      if (!std::holds_alternative<int64_t>(size) || std::get<int64_t>(size) == shape[axis]) continue;
      size = std::monostate();
      has_opened = true;
    }
  }
  if (!has_opened) return;
  graph.value_info.clear();
  for (Declaration& output : graph.outputs) {
    if (output.shape) output.shape.emplace(output.shape->size());
  }
}

absl::Status CheckTypicalSizes(const Graph& graph, const Request& request) {
  for (const auto& [name, size] : request.typical) {
    const auto is_named = [&, &name = name](const DeclaredDim& dim) { return dim.size == decltype(dim.size)(name); };
    const auto has_it = [&](const Declaration& input) {
      return input.shape && std::ranges::any_of(*input.shape, is_named);
    };
    if (std::ranges::none_of(graph.inputs, has_it)) return Invalid("no input has a size named ", Quoted(name));
    if (size < 1 || size > Dim::kLargestSymbol)
      return Invalid("a typical size must be from 1 to ", Dim::kLargestSymbol, ", not ", size);
  }
  return absl::OkStatus();
}

// Returns how many inputs became constants.
int64_t FreezeInitializers(Model& model) {
  // Before IR version 4, initializers must be inputs, and are constant nonetheless.
  if (model.ir_version < 4) return 0;
  const int64_t before = std::ssize(model.graph.inputs);
  model.graph.inputs = InputsWithoutDefaults(model.graph);
  return before - std::ssize(model.graph.inputs);
}

// Also takes from `request` what it says of the inputs that only the outputs now cut off had read.
absl::StatusOr<Model> CutAsAsked(Model model, Request& request) {
  if (request.inputs.empty() && request.outputs.empty() && request.unused_outputs.empty()) return model;
  std::set<std::string> gone;
  for (const Declaration& input : model.graph.inputs) gone.insert(input.name);
  ASSIGN_OR_RETURN(model, WithCut(std::move(model), {request.inputs, request.outputs, request.unused_outputs}));
  for (const Declaration& input : model.graph.inputs) gone.erase(input.name);
  const auto is_gone = [&](const auto& entry) { return request.inputs.empty() && gone.contains(entry.first); };
  std::erase_if(request.input_shapes, is_gone);
  std::erase_if(request.check.sizes.shapes, is_gone);
  std::erase_if(request.check.inputs, is_gone);
  return model;
}

// The cut comes first, since what it takes away may not run at the new sizes.
absl::StatusOr<Model> WithInterface(Model model, Request& request) {
  ASSIGN_OR_RETURN(model, CutAsAsked(std::move(model), request));
  RETURN_IF_ERROR(CheckTypicalSizes(model.graph, request));
  RETURN_IF_ERROR(NameOnlyInput(model.graph, request.check.sizes));
  ASSIGN_OR_RETURN(const FixedSizes sizes, SizesFor(model.graph, request));
  if (request.overwrites_shapes) OpenSizes(sizes, model.graph);
  if (!sizes.empty()) {
    ASSIGN_OR_RETURN(model, WithFixedSizes(std::move(model), sizes));
  }
  for (const auto& [name, layouts] : request.input_layouts) {
    ASSIGN_OR_RETURN(model, WithInputLayout(std::move(model), name, layouts));
  }
  for (const auto& [name, layouts] : request.output_layouts) {
    ASSIGN_OR_RETURN(model, WithOutputLayout(std::move(model), name, layouts));
  }
  return model;
}

// ONNX Runtime's operators can be made unless the model gives their domain another meaning.
void AddMicrosoftDomain(const Model& model, Job& job) {
  const auto is_other = [](const OpsetImport& opset) { return opset.domain == kMicrosoftDomain && opset.version != 1; };
  const auto is_its = [](const std::string& op) { return absl::StartsWith(op, kMicrosoftDomain); };
  if (std::ranges::any_of(model.opsets, is_other) ||
      std::ranges::count(model.functions, kMicrosoftDomain, &Function::domain) > 0) {
    std::erase_if(job.options.costs.preferred, is_its);
  }
  if (std::ranges::any_of(job.options.costs.preferred, is_its))
    job.domains.push_back({std::string(kMicrosoftDomain), 1});
}

// Imports those of `domains` that the model now uses.
void ImportDomains(std::vector<OpsetImport> domains, Model& model) {
  std::erase_if(domains, [&](const OpsetImport& opset) {
    bool is_used = false;
    VisitGraphs(model, [&](const Graph& graph, Whereabouts /*where*/) {
      is_used |= std::ranges::count(graph.nodes, opset.domain, &Node::domain) > 0;
    });
    return !is_used || std::ranges::count(model.opsets, opset.domain, &OpsetImport::domain) > 0;
  });
  model.opsets.insert(model.opsets.end(), domains.begin(), domains.end());
}

absl::Status InFileOf(const Model& model, const absl::Status& status) {
  return model.source ? At(model.source->path, status) : status;
}

absl::StatusOr<std::optional<DataType>> FloatTypeOf(const Request& request) {
  if (request.dtype.empty()) return std::nullopt;
  if (request.dtype == "fp16" || request.dtype == "float16") return DataType::kFloat16;
  if (request.dtype == "fp32" || request.dtype == "float32") return DataType::kFloat32;
  return Invalid("the dtype must be fp16 or fp32, not ", Quoted(request.dtype),
                 "; for integers, give the result to a quantizer such as onnxruntime.quantization");
}

// What remains to be done after the search.
absl::Status Complete(const Job& job, Model& result) {
  ImportDomains(job.domains, result);
  if (job.skipping.keeps_equal_constants) UnshareConstants(job.input.graph, result);
  if (job.declares_outputs) result = WithDeclaredOutputs(std::move(result));
  const bool is_fusion_wanted = job.options.costs.preferred.contains("LayerNormalization");
  if (!is_fusion_wanted && !WhyUntouchable(result)) HideResidualSums(result.graph);
  if (!job.verifies) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Verification verification, Verify(job.input, result, job.check));
  return verification.difference ? absl::AbortedError(Summarize(verification)) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<absl::Duration>> TimeLimitOf(const Request& request) {
  if (!request.time_limit) return std::nullopt;
  if (!(*request.time_limit > 0)) return Invalid("the time limit must be positive");
  return absl::Seconds(*request.time_limit);
}

absl::StatusOr<FixedSizes> SizesFor(const Graph& graph, const Request& request) {
  FixedSizes sizes = {{request.input_shapes.begin(), request.input_shapes.end()},
                      {request.dims.begin(), request.dims.end()}};
  RETURN_IF_ERROR(NameOnlyInput(graph, sizes));
  return sizes;
}

absl::StatusOr<Model> WithUsersOperators(Model model, const Request& request) {
  ASSIGN_OR_RETURN(const TargetFile file, TargetFor(request, model));
  RETURN_IF_ERROR(Annotate(file, model));
  return model;
}

absl::StatusOr<Job> Job::For(Model model, Request request) {
  Job job = {.verifies = request.verify, .declares_outputs = request.declares_outputs};
  ASSIGN_OR_RETURN(job.float_type, FloatTypeOf(request));
  if (request.inlines_functions && !WhyUntouchable(model)) model = InlineAllCalls(model);
  ASSIGN_OR_RETURN(TargetFile file, TargetFor(request, model));
  RETURN_IF_ERROR(Annotate(file, model));
  job.domains = file.rules.domains;
  ASSIGN_OR_RETURN(job.options, OptionsFor(request, std::move(file)));
  ASSIGN_OR_RETURN(job.skipping, ChooseRules(request.exact, request.skip, request.max_fold_bytes, job.options));
  AddMicrosoftDomain(model, job);

  if (request.freeze_initializers) job.frozen_inputs = FreezeInitializers(model);
  job.input.source = model.source;
  absl::StatusOr<Model> input = WithInterface(std::move(model), request);
  RETURN_IF_ERROR(InFileOf(job.input, input.status()));
  job.input = *std::move(input);

  job.check = std::move(request.check);
  if (!job.options.target.approximated.empty() && !job.check.tolerance)
    job.check.tolerance = kToleranceOfApproximations;
  job.check.first_name = job.input.source ? job.input.source->path : "the input";
  job.check.second_name = "the optimized graph";
  return job;
}

absl::StatusOr<Optimized> Job::Optimize() const {
  absl::StatusOr<Optimized> optimized = internal::Optimize(input, options);
  RETURN_IF_ERROR(InFileOf(input, optimized.status()));
  RETURN_IF_ERROR(Complete(*this, optimized->model));
  return optimized;
}

absl::StatusOr<Explained> Job::Explain() const {
  absl::StatusOr<Explained> explained = internal::Explain(input, options);
  RETURN_IF_ERROR(InFileOf(input, explained.status()));
  RETURN_IF_ERROR(Complete(*this, explained->optimized.model));
  return explained;
}

absl::StatusOr<Model> Job::Convert(Model result) const {
  if (!float_type) return result;
  absl::StatusOr<Model> converted = WithFloatType(std::move(result), *float_type);
  RETURN_IF_ERROR(InFileOf(input, converted.status()));
  if (!options.target.HasLimits()) return converted;
  ASSIGN_OR_RETURN(const Inference inference, Infer(*converted));
  const std::vector<Breach> breaches = BreachesOfNodes(options.target, *converted, inference);
  if (breaches.empty()) return converted;
  return InFileOf(input,
                  Invalid("in ", NameOf(*float_type), ", at ", Quoted(breaches[0].value), ": ", breaches[0].cause));
}

}  // namespace untwist::internal
