#include "frontend/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "frontend/api/wording.h"
#include "frontend/cli/option_table.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Command = Arguments::Command;
using enum OptionRow::Arity;

constexpr char kFormats[] = "An ONNX or JSON file, or - for JSON on a standard stream";

struct CommandRow {
  Command command;
  const char* name;
  const char* description;
  const char* examples;
};

constexpr CommandRow kCommands[] = {
    {Command::kOptimize, "optimize", "Write the cheapest equivalent graph", R"(Examples:
  untwist optimize model.onnx -o small.onnx --verify
  untwist optimize model.onnx -o small.onnx --dim batch=1 --input-layout image:NCHW:NHWC
  untwist optimize - -o - --quiet < graph.json)"},
    {Command::kExplain, "explain", "Say why each Transpose remains, and which rules took the others", R"(Examples:
  untwist explain model.onnx
  untwist explain model.onnx --html model.html)"},
    {Command::kVerify, "verify", "Check that two graphs compute the same; exit 1 if they do not", R"(Examples:
  untwist verify model.onnx small.onnx
  untwist verify model.onnx small.onnx --input image=cat.npy)"},
    {Command::kConvert, "convert", "Write the same graph in the format of the output", R"(Example:
  untwist convert model.onnx -o model.json)"},
    {Command::kExtract, "extract", "Print the cheapest acyclic choice in any e-graph", R"(Example:
  untwist extract egraph.json --time-limit 10)"},
};

constexpr char kExamples[] = R"(Examples:
  untwist optimize model.onnx -o small.onnx --verify
  untwist explain model.onnx --html model.html
  untwist model.onnx small.onnx     in place of onnxsim or onnxslim, with their options or those of optimize
  untwist model.onnx --inspect      its inputs, outputs and operators

Each command has its own --help.)";

bool WritesGraph(Command command) { return command == Command::kOptimize || command == Command::kConvert; }

class Parser {
 public:
  Parser() : app_("Removes transposes, reshapes and unfolded constants from tensor graphs.", "untwist") {
    app_.set_version_flag("-v,--version", "untwist " UNTWIST_VERSION);
    app_.footer(kExamples);
    app_.allow_extras();
    app_.get_formatter()->column_width(36);
  }

  void AddCommands() {
    app_.require_subcommand(0, 1);
    for (const CommandRow& row : kCommands) {
      CLI::App& command = *app_.add_subcommand(row.name, row.description)->footer(row.examples);
      command.preparse_callback([this, &row](size_t /*words*/) { arguments_.command = row.command; });
      const char* const format = row.command == Command::kExtract ? "In the JSON format of egg and egglog" : kFormats;
      command.add_option(row.command == Command::kVerify ? "A" : "IN", arguments_.input, format)->type_name("");
      if (row.command == Command::kVerify) {
        command.add_option("B", arguments_.output, "The graph to check against it")->type_name("");
      } else if (WritesGraph(row.command)) {
        command.add_option("-o,--output", arguments_.output, "Likewise; it may be IN")->type_name("OUT");
      }
      AddOptions(command, OptionsOf(row.command));
    }
  }

  // untwist IN OUT [CHECKS]
  void AddShortForm() {
    arguments_.request.freeze_initializers = true;
    arguments_.request.declares_outputs = true;
    arguments_.request.target = "portable";
    app_.add_option("IN", arguments_.input, kFormats)->type_name("");
    app_.add_option("OUT", arguments_.output, "Likewise; it may be IN")->type_name("");
    app_.add_option("CHECKS", checks_, "Verify the result, unless this is 0")->type_name("");
    AddOptions(app_, ShortFormOptions());
  }

  // untwist --inspect IN...
  void AddInspection() {
    arguments_.command = Command::kInspect;
    app_.add_flag("--inspect")->description("Print the inputs, outputs and operators of each graph, and write nothing");
    app_.add_option("IN", arguments_.inspected, kFormats)->type_name("");
    AddOptions(app_, ShortFormOptions());
  }

  absl::StatusOr<std::optional<Arguments>> Parse(const std::vector<std::string>& words) {
    try {
      app_.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      return Invalid(Printable(error.what()));
    }
    RETURN_IF_ERROR(RefuseExtras());
    for (const auto& [option, row] : options_) RETURN_IF_ERROR(At(option->get_name(), Apply(*option, row)));
    if (!arguments_.inspected.empty()) arguments_.input = arguments_.inspected[0];
    if (arguments_.input.empty()) return Invalid("name a graph to read");
    if (arguments_.output.empty() && (WritesGraph(arguments_.command) || arguments_.command == Command::kVerify)) {
      if (app_.get_subcommands().empty())
        return Invalid(Quoted(arguments_.input), " is no command, and no output follows it");
      return Invalid(arguments_.command == Command::kVerify ? "name two graphs" : "name a file to write, with -o");
    }
    int64_t checks = 0;
    if (!absl::SimpleAtoi(checks_, &checks)) return Invalid(Quoted(checks_), " is not a number of checks");
    arguments_.request.verify |= checks > 0;
    const VerifyOptions& check = arguments_.request.check;
    const bool is_long_form = !app_.get_subcommands().empty() && arguments_.command == Command::kOptimize;
    if (is_long_form && !arguments_.request.verify && (check.tolerance || !check.inputs.empty())) {
      return Invalid("--tolerance and --input need --verify");
    }
    return std::move(arguments_);
  }

 private:
  // Options without help are hidden.
  void AddOptions(CLI::App& command, OptionRows rows) {
    for (OptionRow& row : rows) {
      CLI::Option* option = nullptr;
      if (row.arity == kNone) {
        option = command.add_flag(row.names)->disable_flag_override();
      } else {
        const bool is_list = row.arity == kSome || row.arity == kAny;
        option = command.add_option(row.names)->type_name(row.placeholder)->allow_extra_args(is_list);
        option->expected(row.arity == kAtMostOne || row.arity == kAny ? 0 : 1, is_list ? -1 : 1);
        if (row.arity != kOne) option->take_all();
      }
      option->description(row.help);
      if (*row.help == '\0') option->group("");
      options_.emplace_back(option, std::move(row));
    }
  }

  absl::Status RefuseExtras() const {
    const std::vector<std::string> extras = app_.remaining(true);
    for (const std::string& word : extras) {
      if (word.size() > 1 && word[0] == '-' && word != "--")
        return Invalid(Printable(word), ": this option is not supported", AdviceFor(word));
    }
    const auto extra = std::ranges::find_if(extras, [](const std::string& word) { return word != "--"; });
    return extra == extras.end() ? absl::OkStatus() : Invalid(Quoted(*extra), " is one argument too many");
  }

  absl::Status Apply(const CLI::Option& option, const OptionRow& row) {
    for (const std::string& value : option.results()) {
      // CLI11 gives an option without a value the value "true".
      const bool is_bare = value == "true" && (row.arity == kNone || row.arity == kAtMostOne || row.arity == kAny);
      RETURN_IF_ERROR(row.apply(is_bare ? "" : value, arguments_));
    }
    return absl::OkStatus();
  }

  CLI::App app_;
  std::vector<std::pair<CLI::Option*, OptionRow>> options_;
  Arguments arguments_;
  std::string checks_ = "0";
};

}  // namespace

absl::StatusOr<std::optional<Arguments>> ParseArguments(const std::vector<std::string>& words) {
  const auto is_first = [&](const CommandRow& row) { return words[0] == row.name; };
  Parser parser;
  if (words.empty() || words[0] == "-h" || words[0] == "--help" || std::ranges::any_of(kCommands, is_first)) {
    parser.AddCommands();
  } else if (std::ranges::count(words, "--inspect") > 0) {
    parser.AddInspection();
  } else {
    parser.AddShortForm();
  }
  absl::StatusOr<std::optional<Arguments>> arguments = parser.Parse(words);
  if (!arguments.ok()) return Invalid("untwist: ", arguments.status().message(), "\nRun with --help for examples.");
  return arguments;
}

}  // namespace untwist::internal
