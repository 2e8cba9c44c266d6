#include "frontend/api/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "frontend/api/wording.h"
#include "frontend/formats/json/json.h"
#include "frontend/formats/onnx/onnx.h"

namespace untwist::internal {
namespace {

using Rows = std::vector<SummaryRow>;

int CountOf(const Report::Side& side, const std::string& op) {
  const auto found = side.workload.operators.find(op);
  return found == side.workload.operators.end() ? 0 : found->second;
}

int CountNodes(const Report::Side& side) {
  int nodes = 0;
  for (const auto& [op, count] : side.workload.operators) nodes += count;
  return nodes;
}

SummaryRow RowOf(std::string label, double before, double after, std::string (*print)(double) = Grouped) {
  return {std::move(label), print(before), print(after), InPercent(before, after), (after > before) - (after < before)};
}

std::string TableOf(std::vector<Rows> sections, bool color) {
  constexpr int kChangeColumns = 10;
  sections.insert(sections.begin(), Rows{{"", "Before", "After", "Change", 0}});
  int labels = 0;
  int numbers = 0;
  for (const Rows& rows : sections) {
    for (const SummaryRow& row : rows) {
      labels = std::max<int>(labels, std::ssize(row.label));
      numbers = std::max<int>(numbers, 3 + std::max(std::ssize(row.before), std::ssize(row.after)));
    }
  }
  std::string text;
  for (const Rows& rows : sections) {
    for (const SummaryRow& row : rows) {
      std::string outcome = absl::StrFormat("%*s%*s", numbers, row.after, kChangeColumns, row.change);
      absl::StripTrailingAsciiWhitespace(&outcome);
      if (color && row.trend != 0) outcome = absl::StrCat(row.trend < 0 ? "\x1b[32m" : "\x1b[33m", outcome, "\x1b[0m");
      absl::StrAppendFormat(&text, "%-*s%*s%s\n", labels, row.label, numbers, row.before, outcome);
    }
    absl::StrAppend(&text, std::string(labels + 2 * numbers + kChangeColumns, '-'), "\n");
  }
  return text;
}

// The limit that kept graphs out of the search, if one did.
std::string LimitOf(const Report& report) {
  switch (report.run.stop) {
    case egraph::StopReason::kNodeLimit:
      return "the search stopped early, at --max-enodes";
    case egraph::StopReason::kIterationLimit:
      return "the search stopped early, at --max-iterations";
    case egraph::StopReason::kTimeLimit:
      return "the search stopped early, at --time-limit";
    case egraph::StopReason::kInterrupted:
      return "the search stopped early, as it was interrupted";
    default:
      break;
  }
  return report.reached_layout_cap ? "a value had more layouts than --max-layouts" : "";
}

std::string GapOf(const Report& report) {
  if (report.is_optimal || report.lower_bound == 0) return "";
  return absl::StrFormat("the lower bound is %s, which is %.2f%% below the cost", Grouped(report.lower_bound),
                         100 * (1 - report.lower_bound / report.after.cost));
}

std::vector<std::string> NamesOf(Hazards hazards) {
  std::vector<std::string> names;
  for (size_t hazard = 0; hazard < hazards.size(); ++hazard) {
    if (hazards[hazard]) names.emplace_back(kHazardNames[hazard]);
  }
  return names;
}

std::string LinesOf(const Caveats& caveats) {
  std::string text;
  if (caveats.hazards.any()) {
    absl::StrAppend(&text, "Some converters and quantizers mishandle new forms in it (",
                    absl::StrJoin(NamesOf(caveats.hazards), ", "), "); --target portable avoids them.\n");
  }
  if (!caveats.approximated.empty()) {
    absl::StrAppend(&text, "It approximates ", absl::StrJoin(caveats.approximated, " and "),
                    ", as the target allows.\n");
  }
  if (caveats.fuses_attention) text += "Its fused attention assumes finite scores, and no row that is wholly masked.\n";
  return text;
}

}  // namespace

std::string ReportAsJson(const Report& report) {
  using Json = nlohmann::ordered_json;
  const auto both = [&](const auto& figure) {
    return Json{{"before", figure(report.before)}, {"after", figure(report.after)}};
  };
  Json json = {
      {"cost", {{"before", report.before.cost}, {"after", report.after.cost}, {"lower_bound", report.lower_bound}}},
      {"optimal", report.is_optimal},
      {"unchanged", report.kept_because.empty() ? Json() : Json(report.kept_because)},
      {"operators", {{"before", report.before.operators}, {"after", report.after.operators}}},
      {"bytes_moved", {{"before", report.before.moved_bytes}, {"after", report.after.moved_bytes}}},
      {"estimated_seconds", both([](const Report::Side& side) { return side.workload.run.nanoseconds / 1e9; })},
      {"multiply_adds", both([](const Report::Side& side) { return side.workload.run.multiply_adds; })},
      {"all_bytes_moved", both([](const Report::Side& side) { return side.workload.run.moved_bytes; })},
      {"all_nodes", both(CountNodes)},
      {"all_operators", both([](const Report::Side& side) { return side.workload.operators; })},
      {"assumed_sizes", Json::object()},
      {"egraph", {{"nodes", report.enodes}, {"classes", report.eclasses}}},
      {"iterations", report.run.iterations},
      {"stop_reason", std::string(egraph::NameOf(report.run.stop))},
      {"layout_cap_reached", report.reached_layout_cap},
      {"target", report.target},
      {"unportable", NamesOf(report.caveats.hazards)},
      {"approximated", report.caveats.approximated},
      {"assumes_finite_attention", report.caveats.fuses_attention},
      {"rules", Json::object()},
      {"seconds", Json::object()},
  };
  for (const auto& [name, size] : report.before.workload.sizes) json["assumed_sizes"][name] = size;
  for (const auto& [rule, count] : report.run.fired) json["rules"][rule] = json["rules"].value(rule, size_t{0}) + count;
  for (const auto& [stage, time] : report.stages) json["seconds"][stage] = absl::ToDoubleSeconds(time);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::optional<int64_t> FileBytesOf(const Model& model) {
  if (!model.source) return std::nullopt;
  int64_t bytes = std::ssize(model.source->bytes);
  for (const MappedFile& file : model.data_files) bytes += std::ssize(file.bytes);
  return bytes;
}

std::optional<FileBytes> FileBytesIfWritten(const Model& input, const Model& result) {
  const std::optional<int64_t> before = FileBytesOf(input);
  if (!before) return std::nullopt;
  DataFile data(input.source->path + ".data");
  const absl::StatusOr<absl::Cord> contents = absl::EndsWithIgnoreCase(input.source->path, ".json")
                                                  ? absl::Cord(WriteJson(result, &data))
                                                  : WriteOnnx(result, data);
  if (!contents.ok()) return std::nullopt;
  return FileBytes{*before, static_cast<int64_t>(contents->size() + data.contents().size())};
}

Rows TotalRows(const Report& report, std::optional<FileBytes> files) {
  const Effort& before = report.before.workload.run;
  const Effort& after = report.after.workload.run;
  Rows rows = {RowOf("Estimated time", before.nanoseconds, after.nanoseconds, InTime),
               RowOf("Multiply-adds", before.multiply_adds, after.multiply_adds, InUnits),
               RowOf("Bytes moved", before.moved_bytes, after.moved_bytes, InBytes),
               RowOf("Nodes", CountNodes(report.before), CountNodes(report.after))};
  if (files)
    rows.push_back(RowOf("File size", static_cast<double>(files->before), static_cast<double>(files->after), InBytes));
  return rows;
}

std::string AssumptionsOf(const Report& report) {
  constexpr size_t kMostNamed = 6;
  const auto& sizes = report.before.workload.sizes;
  std::vector<std::string> named;
  for (const auto& [name, size] : sizes) {
    if (named.size() < kMostNamed) named.push_back(absl::StrCat(Printable(name), "=", size));
  }
  if (named.size() < sizes.size()) named.push_back(Counted(sizes.size() - named.size(), "other size"));
  return absl::StrCat("For one run on one CPU core, ",
                      sizes.empty() ? "at the inputs' fixed sizes." : "assuming " + Enumerated(named) + ".");
}

Rows DetailRows(const Report& report) {
  std::set<std::string> ops;
  for (const Report::Side* side : {&report.before, &report.after}) {
    for (const auto& [op, count] : side->workload.operators) ops.insert(op);
  }
  Rows rows;
  int others = 0;
  for (const std::string& op : ops) {
    const int before = CountOf(report.before, op);
    const int after = CountOf(report.after, op);
    if (before != after || op == "Transpose") {
      rows.push_back(RowOf(Printable(op), before, after));
    } else {
      others += before;
    }
  }
  if (others > 0) rows.push_back(RowOf("Other operators", others, others));
  rows.push_back(RowOf("Cost, with weights", report.before.cost, report.after.cost));
  return rows;
}

std::string VerdictOf(const Report& report) {
  std::vector<std::string> doubts = {LimitOf(report), GapOf(report)};
  std::erase(doubts, "");
  std::string verdict =
      absl::StrCat("Not proved optimal", doubts.empty() ? "" : ": ", absl::StrJoin(doubts, "; "), ".");
  if (report.is_optimal && doubts.empty()) {
    verdict =
        absl::StrCat("Proved optimal, to within ", 100 * kOptimalWithin, "%, among the graphs that the rules reached.");
  }
  if (report.kept_because.empty()) return verdict;
  return absl::StrCat("The graph is unchanged: ", Printable(report.kept_because), ". ", verdict);
}

std::string SummarizeTotals(const Report& report, std::optional<FileBytes> files) {
  return TableOf({TotalRows(report, files)}, false) + Wrapped("", AssumptionsOf(report));
}

std::string Summarize(const Report& report, std::optional<FileBytes> files, bool color) {
  return absl::StrCat(TableOf({TotalRows(report, files), DetailRows(report)}, color),
                      Wrapped("", AssumptionsOf(report)), VerdictOf(report), "\n", LinesOf(report.caveats));
}

}  // namespace untwist::internal
