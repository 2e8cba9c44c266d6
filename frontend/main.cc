// The command line.
#include <CLI/CLI.hpp>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "frontend/cost_file.h"
#include "frontend/files.h"
#include "frontend/optimize.h"
#include "frontend/report.h"
#include "ir/ops/support.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int kBadInput = 2;

struct Arguments {
  std::string input;
  std::string output;
  std::string report;
  std::string cost = "cpu";
  bool exact = false;
  std::optional<double> time_limit;
  std::vector<std::string> input_shapes;
  std::vector<std::string> dims;
  Options options;
};

absl::Status RunOptimize(Arguments arguments) {
  if (arguments.report == arguments.output || (arguments.report == arguments.input && arguments.input != "-")) {
    return Invalid(arguments.report, ": the report would overwrite a graph");
  }
  ASSIGN_OR_RETURN(arguments.options.costs, FindCostModel(arguments.cost));
  if (arguments.exact) arguments.options.rules = ExactRules;
  if (arguments.time_limit) arguments.options.time_limit = absl::Seconds(*arguments.time_limit);
  ASSIGN_OR_RETURN(arguments.options.sizes, ParseFixedSizes(arguments.input_shapes, arguments.dims));

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const Model model, ReadModel(arguments.input));
  const absl::Duration reading = absl::Now() - start;
  absl::StatusOr<Optimized> optimized = Optimize(model, arguments.options);
  RETURN_IF_ERROR(At(arguments.input, optimized.status()));
  const absl::Time optimized_at = absl::Now();
  RETURN_IF_ERROR(WriteModel(optimized->model, arguments.output));

  Report& report = optimized->report;
  report.stages.emplace(report.stages.begin(), "read", reading);
  report.stages.emplace_back("write", absl::Now() - optimized_at);
  if (!arguments.report.empty()) RETURN_IF_ERROR(WriteTextFile(arguments.report, ReportAsJson(report)));
  std::cerr << Summarize(report);
  return absl::OkStatus();
}

absl::Status RunConvert(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Model model, ReadModel(arguments.input));
  return WriteModel(model, arguments.output);
}

CLI::App* AddCommand(CLI::App& app, const char* name, const char* description, Arguments& arguments) {
  CLI::App* command = app.add_subcommand(name, description);
  command->add_option("IN", arguments.input, "A .onnx or .json file, or - for JSON on standard input")->required();
  command->add_option("-o,--output", arguments.output, "Likewise; it may be IN")->required();
  return command;
}

void AddOptimizeOptions(CLI::App& command, Arguments& arguments) {
  Options& options = arguments.options;
  command.add_option("--report", arguments.report, "Write costs, counts and times to this file, as JSON");
  command.add_option("--cost", arguments.cost, "What to minimize: cpu (estimated time), bytes, or a JSON cost model")
      ->capture_default_str();
  command.add_flag("--exact", arguments.exact, "Use no rule that changes the arithmetic done");
  command.add_option("--input-shape", arguments.input_shapes, "Fix the shape of an input, as in x:1,3,224,224")
      ->allow_extra_args(false);
  command.add_option("--dim", arguments.dims, "Fix a named size of the inputs, as in batch=1")->allow_extra_args(false);
  command.add_option("--max-rank", options.max_rank, "The highest rank to introduce (6, or the input's highest)")
      ->check(CLI::Range(1, kMaxRank));
  command.add_option("--max-layouts", options.max_layouts, "How many layouts to try for one value")
      ->check(CLI::Range(1, 256))
      ->capture_default_str();
  command.add_option("--max-enodes", options.max_enodes, "Stop the search at this many e-nodes")
      ->check(CLI::PositiveNumber);
  command.add_option("--max-iterations", options.max_iterations, "Stop it after this many rounds")
      ->check(CLI::PositiveNumber);
  command.add_option("--time-limit", arguments.time_limit, "Stop it after this many seconds; results may then vary")
      ->check(CLI::PositiveNumber);
}

int Main(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Removes transposes, reshapes and unfolded constants from tensor graphs.", "untwist");
  app.set_version_flag("--version", "untwist " UNTWIST_VERSION);
  app.require_subcommand(1);
  CLI::App* optimize = AddCommand(app, "optimize", "Write the cheapest equivalent graph", arguments);
  AddOptimizeOptions(*optimize, arguments);
  AddCommand(app, "convert", "Write the same graph in the format of the output", arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  const absl::Status status = optimize->parsed() ? RunOptimize(arguments) : RunConvert(arguments);
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : kBadInput;
}

}  // namespace
}  // namespace untwist::internal

int main(int argc, char** argv) { return untwist::internal::Main(argc, argv); }
