// The command line.
#include <CLI/CLI.hpp>
#include <atomic>
#include <csignal>
#include <iostream>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "frontend/cost_file.h"
#include "frontend/files.h"
#include "frontend/optimize.h"
#include "frontend/report.h"
#include "frontend/verify/verify.h"
#include "ir/infer.h"
#include "ir/ops/support.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int kGraphsDiffer = 1;
constexpr int kBadInput = 2;

// The status of a command that ends with kGraphsDiffer.
constexpr absl::StatusCode kDifference = absl::StatusCode::kAborted;

std::atomic<bool> is_interrupted;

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
  bool verify = false;
  std::optional<double> tolerance;
  std::vector<std::string> given_inputs;
};

// The first Ctrl-C only stops the search. The second ends the program.
void StopSearchOnInterrupt(Options& options) {
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) { is_interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  options.interrupt = &is_interrupted;
}

absl::StatusOr<VerifyOptions> ReadVerifyOptions(const Arguments& arguments) {
  VerifyOptions options = {.tolerance = arguments.tolerance, .first_name = arguments.input};
  ASSIGN_OR_RETURN(options.sizes, ParseFixedSizes(arguments.input_shapes, arguments.dims));
  for (const std::string& text : arguments.given_inputs) {
    const size_t sign = text.find('=');
    if (sign == std::string::npos) return Invalid("input ", Quoted(text), " is not of the form NAME=FILE.npy");
    ASSIGN_OR_RETURN(Tensor tensor, ReadArray(text.substr(sign + 1)));
    options.inputs.emplace_back(text.substr(0, sign), std::move(tensor));
  }
  return options;
}

// Prints the verification to `out`.
absl::Status CheckSame(const Model& first, const Model& second, const VerifyOptions& options, std::ostream& out) {
  ASSIGN_OR_RETURN(const Verification verification, Verify(first, second, options));
  out << Summarize(verification);
  return verification.difference ? absl::Status(kDifference, "") : absl::OkStatus();
}

absl::Status RunOptimize(Arguments arguments) {
  ASSIGN_OR_RETURN(arguments.options.costs, FindCostModel(arguments.cost));
  if (arguments.exact) arguments.options.rules = ExactRules;
  if (arguments.time_limit) arguments.options.time_limit = absl::Seconds(*arguments.time_limit);
  ASSIGN_OR_RETURN(arguments.options.sizes, ParseFixedSizes(arguments.input_shapes, arguments.dims));
  ASSIGN_OR_RETURN(VerifyOptions verify, ReadVerifyOptions(arguments));
  verify.second_name = "the optimized graph";

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const Model model, ReadModel(arguments.input));
  RETURN_IF_ERROR(CheckOutputs(model, arguments.output, {arguments.report}));
  const absl::Duration reading = absl::Now() - start;
  StopSearchOnInterrupt(arguments.options);
  absl::StatusOr<Optimized> optimized = Optimize(model, arguments.options);
  RETURN_IF_ERROR(At(arguments.input, optimized.status()));
  Report& report = optimized->report;
  if (arguments.verify) {
    std::signal(SIGINT, SIG_DFL);
    const absl::Time optimized_at = absl::Now();
    RETURN_IF_ERROR(CheckSame(model, optimized->model, verify, std::cerr));
    report.stages.emplace_back("verify", absl::Now() - optimized_at);
  }
  const absl::Time ready_at = absl::Now();
  RETURN_IF_ERROR(WriteModel(optimized->model, arguments.output));

  report.stages.emplace(report.stages.begin(), "read", reading);
  report.stages.emplace_back("write", absl::Now() - ready_at);
  if (!arguments.report.empty()) RETURN_IF_ERROR(WriteTextFile(arguments.report, ReportAsJson(report)));
  std::cerr << Summarize(report);
  return absl::OkStatus();
}

absl::Status RunConvert(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Model model, ReadModel(arguments.input));
  RETURN_IF_ERROR(CheckOutputs(model, arguments.output));
  RETURN_IF_ERROR(At(arguments.input, Infer(model).status()));
  return WriteModel(model, arguments.output);
}

absl::Status RunVerify(const Arguments& arguments) {
  ASSIGN_OR_RETURN(VerifyOptions options, ReadVerifyOptions(arguments));
  options.second_name = arguments.output;
  ASSIGN_OR_RETURN(const Model first, ReadModel(arguments.input));
  ASSIGN_OR_RETURN(const Model second, ReadModel(arguments.output));
  return CheckSame(first, second, options, std::cout);
}

CLI::App* AddCommand(CLI::App& app, const char* name, const char* description, Arguments& arguments) {
  CLI::App* command = app.add_subcommand(name, description);
  command->add_option("IN", arguments.input, "A .onnx or .json file, or - for JSON on standard input")->required();
  command->add_option("-o,--output", arguments.output, "Likewise; it may be IN")->required();
  return command;
}

void AddSizeOptions(CLI::App& command, Arguments& arguments) {
  command.add_option("--input-shape", arguments.input_shapes, "Fix the shape of an input, as in x:1,3,224,224")
      ->allow_extra_args(false);
  command.add_option("--dim", arguments.dims, "Fix a named size of the inputs, as in batch=1")->allow_extra_args(false);
}

// The options have a meaning only with the flag `needed`, if there is one.
void AddVerifyOptions(CLI::App& command, Arguments& arguments, CLI::Option* needed = nullptr) {
  for (CLI::Option* option :
       {command
            .add_option("--tolerance", arguments.tolerance, "The error allowed, relative to an output's largest value")
            ->check(CLI::NonNegativeNumber),
        command.add_option("--input", arguments.given_inputs, "Compare on this value of an input, as in x=x.npy")
            ->allow_extra_args(false)}) {
    if (needed != nullptr) option->needs(needed);
  }
}

CLI::App* AddVerifyCommand(CLI::App& app, Arguments& arguments) {
  CLI::App* command = app.add_subcommand("verify", "Check that two graphs compute the same; exit 1 if they do not");
  command->add_option("A", arguments.input, "A .onnx or .json file")->required();
  command->add_option("B", arguments.output, "The graph to check against it")->required();
  AddSizeOptions(*command, arguments);
  AddVerifyOptions(*command, arguments);
  return command;
}

void AddOptimizeOptions(CLI::App& command, Arguments& arguments) {
  Options& options = arguments.options;
  command.add_option("--report", arguments.report, "Write costs, counts and times to this file, as JSON");
  command.add_option("--cost", arguments.cost, "What to minimize: cpu (estimated time), bytes, or a JSON cost model")
      ->capture_default_str();
  command.add_flag("--exact", arguments.exact, "Use no rule that changes the arithmetic done");
  AddSizeOptions(command, arguments);
  AddVerifyOptions(command, arguments,
                   command.add_flag("--verify", arguments.verify, "Write the result only if it computes the same"));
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
  const CLI::App* verify = AddVerifyCommand(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  absl::Status status;
  try {
    status = optimize->parsed() ? RunOptimize(arguments)
             : verify->parsed() ? RunVerify(arguments)
                                : RunConvert(arguments);
  } catch (const std::bad_alloc&) {
    status = Unsupported(arguments.input, ": out of memory");
  }
  if (status.code() == kDifference) return kGraphsDiffer;
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : kBadInput;
}

}  // namespace
}  // namespace untwist::internal

int main(int argc, char** argv) { return untwist::internal::Main(argc, argv); }
