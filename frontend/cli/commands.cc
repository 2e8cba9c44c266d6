#include "frontend/cli/commands.h"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <limits>
#include <new>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "frontend/api/inspect.h"
#include "frontend/api/report.h"
#include "frontend/api/wording.h"
#include "frontend/cli/arguments.h"
#include "frontend/cli/terminal.h"
#include "frontend/explain/dot.h"
#include "frontend/explain/export.h"
#include "frontend/explain/page/page.h"
#include "frontend/formats/egraph_file.h"
#include "frontend/formats/files.h"
#include "ir/infer.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

namespace fs = std::filesystem;
using Command = Arguments::Command;

constexpr int kGraphsDiffer = 1;
constexpr int kBadInput = 2;

// The status of a command that ends with kGraphsDiffer.
constexpr absl::StatusCode kDifference = absl::StatusCode::kAborted;

std::atomic<bool> is_interrupted;

// The first Ctrl-C only stops the search. The second ends the program.
const std::atomic<bool>* StopSearchOnInterrupt() {
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) { is_interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  return &is_interrupted;
}

absl::StatusOr<Model> ReadAndWarn(const std::string& path) {
  std::vector<std::string> warnings;
  absl::StatusOr<Model> model = ReadModel(path, &warnings);
  for (const std::string& warning : warnings) std::cerr << "warning: " << warning << "\n";
  return model;
}

// `optimize` and `explain`.
class SearchCommand {
 public:
  explicit SearchCommand(const Arguments& arguments) : arguments_(arguments) {}

  absl::Status Run() && {
    RETURN_IF_ERROR(Read());
    const absl::Duration reading = absl::Now() - start_;
    RETURN_IF_ERROR(Search());
    report().stages.emplace(report().stages.begin(), "read", reading);
    if (arguments_.request.verify) RETURN_IF_ERROR(Timed("verify", [&] { return Check(); }));
    RETURN_IF_ERROR(Write());
    if (!arguments_.quiet && !explains()) std::cerr << Summarize(report(), file_bytes_, WantsColor()) << notes_;
    return absl::OkStatus();
  }

 private:
  bool explains() const { return arguments_.command == Command::kExplain; }
  Report& report() { return result_.optimized.report; }

  absl::Status Timed(const char* stage, absl::FunctionRef<absl::Status()> step) {
    const absl::Time start = absl::Now();
    RETURN_IF_ERROR(step());
    report().stages.emplace_back(stage, absl::Now() - start);
    return absl::OkStatus();
  }

  absl::Status Read() {
    const Progress progress("Reading", arguments_.quiet || arguments_.input == "-");
    ASSIGN_OR_RETURN(Model model, ReadAndWarn(arguments_.input));
    RETURN_IF_ERROR(CheckOutputs(model, explains() ? "-" : arguments_.output,
                                 {arguments_.report, arguments_.html, arguments_.dot, arguments_.egraph}));
    ASSIGN_OR_RETURN(job_, Job::For(std::move(model), arguments_.request));
    job_.verifies = false;
    if (job_.frozen_inputs > 0) {
      absl::StrAppend(&notes_, "Made constants of ", Counted(job_.frozen_inputs, "input"), " with a default.\n");
    }
    for (const std::string& warning : job_.skipping.warnings) std::cerr << "warning: " << warning << "\n";
    return absl::OkStatus();
  }

  absl::Status Search() {
    const Progress progress("Optimizing", arguments_.quiet);
    if (!explains()) job_.options.interrupt = StopSearchOnInterrupt();
    std::optional<absl::StatusOr<std::string>> dot;
    job_.options.inspect = [&, is_first = true](const internal::Search& search) mutable {
      const int64_t opset = search.model.opset();
      if (search.is_body || opset != job_.options.target.opset.value_or(opset) || !std::exchange(is_first, false))
        return;
      if (!arguments_.dot.empty()) dot = DotOf(search);
      if (!arguments_.egraph.empty()) egraph_ = ExportEGraph(search);
    };
    if (explains() || !arguments_.html.empty()) {
      ASSIGN_OR_RETURN(result_, job_.Explain());
    } else {
      ASSIGN_OR_RETURN(result_.optimized, job_.Optimize());
    }
    if (!arguments_.egraph.empty() && egraph_.empty()) {
      return Invalid(arguments_.input, ": there is no e-graph to write: ", report().kept_because);
    }
    if (arguments_.dot.empty()) return absl::OkStatus();
    if (!dot) return Invalid(arguments_.input, ": there is no e-graph to draw: ", report().kept_because);
    RETURN_IF_ERROR(At(arguments_.input, dot->status()));
    dot_ = **std::move(dot);
    return absl::OkStatus();
  }

  absl::Status Check() {
    std::signal(SIGINT, SIG_DFL);
    const Progress progress("Verifying", arguments_.quiet);
    ASSIGN_OR_RETURN(const Verification verification, Verify(job_.input, result_.optimized.model, job_.check));
    if (verification.difference) return {kDifference, Summarize(verification)};
    notes_ += Summarize(verification);
    if (job_.float_type)
      absl::StrAppend(&notes_, "That was before the conversion to ", NameOf(*job_.float_type), ".\n");
    return absl::OkStatus();
  }

  absl::Status Write() {
    Transaction files;
    RETURN_IF_ERROR(explains() ? AddText("-", TextOf(result_.explanation), files)
                               : Timed("write", [&] { return AddResult(files); }));
    if (!arguments_.report.empty()) RETURN_IF_ERROR(AddText(arguments_.report, ReportAsJson(report()), files));
    if (!arguments_.dot.empty()) RETURN_IF_ERROR(AddText(arguments_.dot, dot_, files));
    if (!arguments_.egraph.empty()) RETURN_IF_ERROR(AddText(arguments_.egraph, egraph_, files));
    if (!arguments_.html.empty()) {
      const std::string title = fs::path(arguments_.input).filename().string();
      if (explains()) file_bytes_ = FileBytesIfWritten(job_.input, result_.optimized.model);
      RETURN_IF_ERROR(AddText(arguments_.html, PageOf(title, result_, file_bytes_), files));
    }
    return files.Commit();
  }

  absl::Status AddResult(Transaction& files) {
    const Progress progress("Writing", arguments_.quiet);
    ASSIGN_OR_RETURN(Model model, job_.Convert(result_.optimized.model));
    model.has_external_data |= arguments_.external_data;
    ASSIGN_OR_RETURN(const Written written, AddModel(model, arguments_.output, files));
    if (const std::optional<int64_t> read = FileBytesOf(job_.input)) file_bytes_ = {*read, written.bytes};
    if (!written.data_path.empty()) absl::StrAppend(&notes_, "The weights are in ", written.data_path, ".\n");
    return absl::OkStatus();
  }

  const Arguments& arguments_;
  const absl::Time start_ = absl::Now();
  Job job_;
  Explained result_;
  std::optional<FileBytes> file_bytes_;
  std::string dot_;
  std::string egraph_;
  std::string notes_;  // For after the table.
};

absl::Status RunConvert(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Model model, ReadAndWarn(arguments.input));
  RETURN_IF_ERROR(CheckOutputs(model, arguments.output));
  RETURN_IF_ERROR(At(arguments.input, Infer(model).status()));
  model.has_external_data |= arguments.external_data;
  return WriteModel(model, arguments.output);
}

absl::Status RunInspect(const Arguments& arguments) {
  std::vector<std::string> texts;
  for (const std::string& path : arguments.inspected) {
    ASSIGN_OR_RETURN(const Model model, ReadAndWarn(path));
    const absl::StatusOr<std::string> text = Inspect(model);
    RETURN_IF_ERROR(At(path, text.status()));
    texts.push_back(*text);
  }
  return WriteTextFile("-", absl::StrJoin(texts, "\n"));
}

absl::StatusOr<Verification> VerifyFiles(const Arguments& arguments) {
  const Request& request = arguments.request;
  VerifyOptions options = request.check;
  options.first_name = arguments.input;
  options.second_name = arguments.output;
  const auto read = [&](const std::string& path) -> absl::StatusOr<Model> {
    ASSIGN_OR_RETURN(Model model, ReadAndWarn(path));
    return WithUsersOperators(std::move(model), request);
  };
  ASSIGN_OR_RETURN(const Model first, read(arguments.input));
  ASSIGN_OR_RETURN(const Model second, read(arguments.output));
  ASSIGN_OR_RETURN(options.sizes, SizesFor(first.graph, request));
  const Progress progress("Verifying", arguments.quiet);
  return Verify(first, second, options);
}

absl::Status RunVerify(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Verification verification, VerifyFiles(arguments));
  std::cout << Summarize(verification) << std::flush;
  return verification.difference ? absl::Status(kDifference, "") : absl::OkStatus();
}

absl::Status RunExtract(const Arguments& arguments) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const std::optional<absl::Duration> time_limit, TimeLimitOf(arguments.request));
  ASSIGN_OR_RETURN(const EGraphFile file, ReadEGraph(arguments.input));
  dag::Limits limits = {.interrupt = StopSearchOnInterrupt()};
  if (time_limit) {
    // What is left over is for ending the search and printing.
    constexpr double kSearchShare = 0.95;
    limits.work = std::numeric_limits<int64_t>::max();
    limits.time = *time_limit * kSearchShare - (absl::Now() - start);
  }
  const absl::StatusOr<dag::Choice> choice = [&] {
    const Progress progress("Extracting", arguments.quiet);
    return dag::Extract(file.problem, limits);
  }();
  RETURN_IF_ERROR(At(arguments.input, choice.status()));
  return WriteTextFile("-", ChoiceAsJson(file, *choice));
}

// Abseil's tables cannot be destroyed once they have failed to grow, so the program ends without unwinding.
void ExitIfMemoryRunsOut(absl::string_view message) {
  static std::string line;
  line = absl::StrCat(message, "\n");
  std::set_new_handler([] {
    std::fputs(line.c_str(), stderr);
    std::_Exit(kBadInput);
  });
}

absl::Status Run(const std::vector<std::string>& words) {
  ASSIGN_OR_RETURN(const std::optional<Arguments> arguments, ParseArguments(words));
  if (!arguments) return absl::OkStatus();
  const absl::Status no_memory = Unsupported(arguments->input, ": out of memory");
  ExitIfMemoryRunsOut(no_memory.message());
  try {
    if (arguments->command == Command::kConvert) return RunConvert(*arguments);
    if (arguments->command == Command::kVerify) return RunVerify(*arguments);
    if (arguments->command == Command::kExtract) return RunExtract(*arguments);
    if (arguments->command == Command::kInspect) return RunInspect(*arguments);
    return SearchCommand(*arguments).Run();
  } catch (const std::bad_alloc&) {
    return no_memory;
  }
}

}  // namespace

int RunCommandLine(const std::vector<std::string>& words) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  const absl::Status status = Run(words);
  if (status.ok()) return 0;
  const bool differs = status.code() == kDifference;
  std::cerr << status.message() << (differs ? "" : "\n");
  return differs ? kGraphsDiffer : kBadInput;
}

}  // namespace untwist::internal
