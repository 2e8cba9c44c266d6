#include "frontend/cli/option_table.h"

#include <algorithm>
#include <cmath>
#include <concepts>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frontend/formats/files.h"
#include "ir/ops/op.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using enum OptionRow::Arity;
using Apply = decltype(OptionRow::apply);

absl::Status NotA(absl::string_view wanted, const std::string& text) {
  return Invalid(Quoted(text), " is not ", wanted);
}

absl::Status Parse(const std::string& /*text*/, bool& flag) {
  flag = true;
  return absl::OkStatus();
}

absl::Status Parse(const std::string& text, std::string& value) {
  value = text;
  return text.empty() ? Invalid("its value is empty") : absl::OkStatus();
}

absl::Status Parse(const std::string& text, std::vector<std::string>& values) {
  return Parse(text, values.emplace_back());
}

absl::Status Parse(const std::string& text, std::optional<int64_t>& number) {
  return absl::SimpleAtoi(text, &number.emplace()) ? absl::OkStatus() : NotA("a whole number", text);
}

absl::Status Parse(const std::string& text, std::optional<double>& number) {
  return absl::SimpleAtod(text, &number.emplace()) && *number >= 0 ? absl::OkStatus() : NotA("0 or more", text);
}

template <typename Map>
absl::Status AddOnce(Map& map, const std::string& name, const typename Map::mapped_type& value) {
  if (map.try_emplace(name, value).first->second == value) return absl::OkStatus();
  return Invalid(Quoted(name), " is given two values");
}

// NAME:NCHW:NHWC, where the name may hold colons.
absl::Status Parse(const std::string& text, std::map<std::string, std::string>& layouts) {
  const size_t last = text.rfind(':');
  const size_t colon = last == std::string::npos || last == 0 ? std::string::npos : text.rfind(':', last - 1);
  if (colon == std::string::npos) return NotA("of the form NAME:NCHW:NHWC", text);
  return AddOnce(layouts, text.substr(0, colon), text.substr(colon + 1));
}

template <typename T>
Apply Set(T Arguments::*member) {
  return [member](const std::string& text, Arguments& arguments) { return Parse(text, arguments.*member); };
}

template <typename T, std::derived_from<untwist::Options> Holder>
Apply Set(T Holder::*member) {
  return [member](const std::string& text, Arguments& arguments) { return Parse(text, arguments.request.*member); };
}

Apply Clear(bool Request::*member) {
  return [member](const std::string& /*text*/, Arguments& arguments) {
    arguments.request.*member = false;
    return absl::OkStatus();
  };
}

Apply Skip(const char* name) {
  return [name](const std::string& text, Arguments& arguments) {
    return Parse(text.empty() ? name : text, arguments.request.skip);
  };
}

absl::StatusOr<std::pair<std::string, Ints>> ParseShape(const std::string& text) {
  const bool lacks_name =
      !text.empty() && (absl::ascii_isdigit(text[0]) || text[0] == '-') && !absl::StrContains(text, ':');
  ASSIGN_OR_RETURN(const FixedSizes sizes, ParseFixedSizes({lacks_name ? ":" + text : text}, {}));
  return sizes.shapes[0];
}

absl::Status FixShape(const std::string& text, Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto shape, ParseShape(text));
  return AddOnce(arguments.request.input_shapes, shape.first, shape.second);
}

absl::Status OverwriteShape(const std::string& text, Arguments& arguments) {
  arguments.request.overwrites_shapes = true;
  return FixShape(text, arguments);
}

absl::Status FixDim(const std::string& text, Arguments& arguments) {
  ASSIGN_OR_RETURN(const FixedSizes sizes, ParseFixedSizes({}, {text}));
  return AddOnce(arguments.request.dims, sizes.dims[0].first, sizes.dims[0].second);
}

absl::Status SetTypical(const std::string& text, Arguments& arguments) {
  ASSIGN_OR_RETURN(const FixedSizes sizes, ParseFixedSizes({}, {text}));
  return AddOnce(arguments.request.typical, sizes.dims[0].first, sizes.dims[0].second);
}

absl::Status CheckAtShape(const std::string& text, Arguments& arguments) {
  ASSIGN_OR_RETURN(arguments.request.check.sizes.shapes.emplace_back(), ParseShape(text));
  return absl::OkStatus();
}

// A name may hold colons, and a path equals signs.
absl::Status CheckAtArray(const std::string& text, char separator, Arguments& arguments) {
  const size_t sign = separator == ':' ? text.rfind(separator) : text.find(separator);
  if (sign == std::string::npos)
    return NotA(absl::StrCat("of the form NAME", std::string(1, separator), "FILE.npy"), text);
  ASSIGN_OR_RETURN(Tensor tensor, ReadArray(text.substr(sign + 1)));
  arguments.request.check.inputs.emplace_back(text.substr(0, sign), std::move(tensor));
  return absl::OkStatus();
}

absl::Status SetTolerance(const std::string& text, Arguments& arguments) {
  return Parse(text, arguments.request.check.tolerance);
}

absl::Status SetAbsoluteTolerance(const std::string& text, Arguments& arguments) {
  std::optional<double> tolerance;
  RETURN_IF_ERROR(Parse(text, tolerance));
  arguments.request.check.absolute_tolerance = *tolerance;
  return absl::OkStatus();
}

// A number of bytes, or of KB, MB or GB, which are powers of 1,024.
absl::Status LimitFolding(const std::string& text, Arguments& arguments) {
  const std::string upper = absl::AsciiStrToUpper(text);
  absl::string_view digits = absl::StripSuffix(upper, "B");
  const size_t prefix = digits.empty() ? std::string::npos : absl::string_view("KMG").find(digits.back());
  if (prefix != std::string::npos) digits.remove_suffix(1);
  double number = 0;
  if (!absl::SimpleAtod(digits, &number) || !(number >= 0)) return NotA("a size such as 4096 or 1.5MB", text);
  if (prefix != std::string::npos) number *= std::pow(1024, prefix + 1);
  arguments.request.max_fold_bytes = static_cast<int64_t>(std::min(number, 0x1p62));
  return absl::OkStatus();
}

absl::Status Accept(const std::string& /*text*/, Arguments& /*arguments*/) { return absl::OkStatus(); }

OptionRows SizeOptions() {
  return {{"--input-shape", kOneEachTime, "NAME:1,3,8,8", "Fix the shape of an input; -1 keeps a size", FixShape},
          {"--dim", kOneEachTime, "NAME=1", "Fix a named size of the inputs", FixDim}};
}

OptionRows CheckOptions() {
  return {{"--tolerance", kOne, "X", "The error allowed, relative to an output's largest value", SetTolerance},
          {"--input", kOneEachTime, "NAME=FILE.npy", "Compare on this value of an input",
           [](const std::string& text, Arguments& arguments) { return CheckAtArray(text, '=', arguments); }}};
}

OptionRows SearchOptions() {
  return {
      {"--outputs", kSome, "NAME", "Cut the graph: these values are its outputs", Set(&Request::outputs)},
      {"--inputs", kSome, "NAME", "Cut the graph: these values are its inputs", Set(&Request::inputs)},
      {"--unused-output", kSome, "NAME", "Drop these outputs", Set(&Request::unused_outputs)},
      {"--input-layout", kOneEachTime, "NAME:NCHW:NHWC", "Take an input in another layout",
       Set(&Request::input_layouts)},
      {"--output-layout", kOneEachTime, "NAME:NCHW:NHWC", "Give an output in another layout",
       Set(&Request::output_layouts)},
      {"--freeze-initializers", kNone, "", "Make constants of the inputs that have defaults",
       Set(&Request::freeze_initializers)},
      {"--target", kOne, "NAME|FILE", "What takes the result: onnx, portable, fused, onnxruntime, or a JSON target",
       Set(&Request::target)},
      {"--opset", kOne, "N", "Write the result in this opset", Set(&Request::opset)},
      {"--typical", kOneEachTime, "NAME=1", "Price a named size at this value, without fixing it", SetTypical},
      {"--cost", kOne, "NAME|FILE", "What to minimize: cpu (the default), bytes, or a JSON cost model",
       Set(&Request::cost)},
      {"--rules", kOne, "FILE", "Add the rewrites in this file", Set(&Request::rules)},
      {"--exact", kNone, "", "Use no rule that changes the arithmetic done", Set(&Request::exact)},
      {"--skip", kOneEachTime, "RULE", "Do not use this rule", Set(&Request::skip)},
      {"--max-fold-bytes", kOne, "SIZE", "Let folding grow no constant past this size, such as 1MB", LimitFolding},
      {"--max-rank", kOne, "N", "The highest rank to introduce (6, or the input's highest)", Set(&Request::max_rank)},
      {"--max-layouts", kOne, "N", "How many layouts to try for one value (16)", Set(&Request::max_layouts)},
      {"--max-enodes", kOne, "N", "Stop the search at this many e-nodes", Set(&Request::max_enodes)},
      {"--max-iterations", kOne, "N", "Stop it after this many iterations", Set(&Request::max_iterations)},
      {"--time-limit", kOne, "SECONDS", "Stop it after this long; results may then vary", Set(&Request::time_limit)},
      {"--report", kOne, "FILE", "Write costs, counts and times as JSON", Set(&Arguments::report)},
      {"--html", kOne, "FILE", "Write a page with both graphs and the explanations", Set(&Arguments::html)},
      {"--dot", kOne, "FILE", "Draw a small e-graph for Graphviz", Set(&Arguments::dot)},
      {"--egraph", kOne, "FILE", "Write the e-graph for other extractors", Set(&Arguments::egraph)},
      {"-q,--quiet", kNone, "", "Print no table and no progress", Set(&Arguments::quiet)},
  };
}

OptionRows Joined(std::initializer_list<OptionRows> lists) {
  OptionRows rows;
  for (const OptionRows& list : lists) rows.insert(rows.end(), list.begin(), list.end());
  return rows;
}

OptionRows PeerOptions() {
  return {
      {"--input-shape", kSome, "", "", OverwriteShape},
      {"--dynamic-input-shape", kNone, "", "",
       [](const std::string& /*text*/, Arguments& arguments) {
         // The shapes so far are then only for checking.
         for (const auto& shape : std::exchange(arguments.request.input_shapes, {})) {
           arguments.request.check.sizes.shapes.emplace_back(shape);
         }
         return absl::OkStatus();
       }},
      {"--overwrite-input-shape,--input-shapes", kSome, "", "", OverwriteShape},
      {"--test-input-shape", kSome, "", "", CheckAtShape},
      {"--model-check", kNone, "", "", Set(&Request::verify)},
      {"--model-check-inputs", kSome, "", "",
       [](const std::string& text, Arguments& arguments) {
         return absl::EndsWith(text, ".npy") ? CheckAtArray(text, ':', arguments) : CheckAtShape(text, arguments);
       }},
      {"--input-data-path", kSome, "", "",
       [](const std::string& text, Arguments& arguments) { return CheckAtArray(text, ':', arguments); }},
      {"--target-opset", kOne, "", "",
       [](const std::string& text, Arguments& arguments) {
         return Parse(text == "latest" ? absl::StrCat(kNewestOpset) : text, arguments.request.opset);
       }},
      {"--dtype", kOne, "", "", Set(&Request::dtype)},
      {"--inline-functions", kNone, "", "", Set(&Request::inlines_functions)},
      {"--check-atol", kOne, "", "", SetAbsoluteTolerance},
      {"--check-rtol", kOne, "", "", SetTolerance},
      {"--skip-optimization", kAny, "", "", Skip("graph_fusion")},
      {"--skip-optimizer,--skip-optimizations,--skip-fusion-patterns", kSome, "", "", Set(&Request::skip)},
      {"--skip-fuse-bn", kNone, "", "", Skip("fuse_bn_into_conv")},
      {"--skip-constant-folding,--no-constant-folding", kNone, "", "", Skip("constant_folding")},
      {"--no-large-tensor", kAtMostOne, "", "",
       [](const std::string& text, Arguments& arguments) {
         return LimitFolding(text.empty() ? "1KB" : text, arguments);
       }},
      {"--size-threshold", kOne, "", "", LimitFolding},
      {"--mutable-initializer", kNone, "", "", Clear(&Request::freeze_initializers)},
      {"--skip-shape-inference,--no-shape-infer", kNone, "", "", Clear(&Request::declares_outputs)},
      // untwist always does these, or has no need of them.
      {"--enable-fuse-bn,--include-subgraph,--verbose,--skip-schema-import,--no-certify,--cuda", kNone, "", "", Accept},
      {"--custom-lib,--input-fill", kOne, "", "", Accept},
      {"--providers", kSome, "", "", Accept},
  };
}

// By parts of the names of the other options of onnxsim and onnxslim. The first that fits counts.
constexpr std::pair<const char*, const char*> kAdvice[] = {
    {"--fp16-quantize", "use --dtype fp16"},
    {"quantize --calibration- --fp8-format", "give the result to a quantizer such as onnxruntime.quantization"},
    {"mlir coreml tflite", "give the result to a converter for that format"},
    {"--enable-optimization", "every rule is on already, and --rules adds your own"},
    {"--enable-onnxruntime-optimization", "use --target onnxruntime"},
    {"--certify", "use --verify, which compares on sampled inputs"},
    {"--initializers-as-non-constants", "use --skip-optimization with --skip-constant-folding"},
    {"--external-data-threshold", "use --save-as-external-data; a model above 2 GiB gets a data file unasked"},
    {"profile --node-reduction-plot", "use --report FILE, which has the time of each stage and the counts of nodes"},
    {"--graph-diff", "use --html FILE"},
    {"-optimizers", "use --report FILE, which names the rules"},
    {"--dump-to-disk", "redirect what --inspect prints, or use `untwist convert IN -o OUT.json`"},
};

}  // namespace

OptionRows OptionsOf(Arguments::Command command) {
  const OptionRow external = {"--save-as-external-data", kNone, "", "Put large tensors in a file beside the output",
                              Set(&Arguments::external_data)};
  const OptionRow verify = {"--verify", kNone, "", "Write the result only if it computes the same",
                            Set(&Request::verify)};
  switch (command) {
    case Arguments::Command::kOptimize:
      return Joined({{external, verify}, CheckOptions(), SizeOptions(), SearchOptions()});
    case Arguments::Command::kExplain:
      return Joined({SizeOptions(), SearchOptions()});
    case Arguments::Command::kVerify:
      return Joined({SizeOptions(),
                     CheckOptions(),
                     {{"--target", kOne, "FILE", "Run the operators that this target defines", Set(&Request::target)},
                      {"--rules", kOne, "FILE", "Likewise for a rule file", Set(&Request::rules)}}});
    case Arguments::Command::kExtract:
      return {{"--time-limit", kOne, "SECONDS", "Stop after this long, and not after a fixed amount of work",
               Set(&Request::time_limit)}};
    default:
      return {external};
  }
}

OptionRows ShortFormOptions() {
  OptionRows own = OptionsOf(Arguments::Command::kOptimize);
  std::erase_if(own, [](const OptionRow& row) { return absl::string_view(row.names) == "--input-shape"; });
  return Joined({own, PeerOptions()});
}

std::string AdviceFor(const std::string& option) {
  const std::string name = option.substr(0, option.find('='));
  for (const OptionRow& row : PeerOptions()) {
    if (absl::StrContains(absl::StrCat(",", row.names, ","), "," + name + ",")) return "; `untwist IN OUT` takes it";
  }
  for (const auto& [parts, advice] : kAdvice) {
    for (const absl::string_view part : absl::StrSplit(parts, ' ')) {
      if (absl::StrContains(name, part)) return absl::StrCat("; ", advice);
    }
  }
  return "";
}

}  // namespace untwist::internal
