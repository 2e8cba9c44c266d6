#include "frontend/api/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "frontend/api/wording.h"

namespace untwist::internal {
namespace {

int CountOf(const Report::Side& side, const std::string& op) {
  const auto found = side.operators.find(op);
  return found == side.operators.end() ? 0 : found->second;
}

int CountNodes(const Report::Side& side) {
  int nodes = -CountOf(side, "Constant");
  for (const auto& [op, count] : side.operators) nodes += count;
  return nodes;
}

SummaryRow RowOf(std::string label, double before, double after, std::string (*print)(double) = Grouped) {
  return {std::move(label), print(before), print(after), (after > before) - (after < before)};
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
  Json json = {
      {"cost", {{"before", report.before.cost}, {"after", report.after.cost}, {"lower_bound", report.lower_bound}}},
      {"optimal", report.is_optimal},
      {"unchanged", report.kept_because.empty() ? Json() : Json(report.kept_because)},
      {"operators", {{"before", report.before.operators}, {"after", report.after.operators}}},
      {"bytes_moved", {{"before", report.before.moved_bytes}, {"after", report.after.moved_bytes}}},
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
  for (const auto& [rule, count] : report.run.fired) json["rules"][rule] = json["rules"].value(rule, size_t{0}) + count;
  for (const auto& [stage, time] : report.stages) json["seconds"][stage] = absl::ToDoubleSeconds(time);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::vector<SummaryRow> OperatorRows(const Report& report) {
  std::set<std::string> ops;
  for (const Report::Side* side : {&report.before, &report.after}) {
    for (const auto& [op, count] : side->operators) ops.insert(op);
  }
  ops.erase("Constant");
  std::vector<SummaryRow> rows;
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
  return rows;
}

std::vector<SummaryRow> TotalRows(const Report& report, std::optional<FileBytes> files) {
  std::vector<SummaryRow> rows = {RowOf("All nodes", CountNodes(report.before), CountNodes(report.after)),
                                  RowOf("Bytes moved", report.before.moved_bytes, report.after.moved_bytes, InBytes)};
  if (files)
    rows.push_back(RowOf("File size", static_cast<double>(files->before), static_cast<double>(files->after), InBytes));
  rows.push_back(RowOf("Cost", report.before.cost, report.after.cost));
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

std::string Summarize(const Report& report, std::optional<FileBytes> files, bool color) {
  const std::vector<SummaryRow> sections[] = {
      {{"", "Before", "After", 0}}, OperatorRows(report), TotalRows(report, files)};
  int labels = 0;
  int numbers = 0;
  for (const std::vector<SummaryRow>& rows : sections) {
    for (const SummaryRow& row : rows) {
      labels = std::max<int>(labels, std::ssize(row.label));
      numbers = std::max<int>(numbers, 3 + std::max(std::ssize(row.before), std::ssize(row.after)));
    }
  }
  std::string text;
  for (const std::vector<SummaryRow>& rows : sections) {
    for (const SummaryRow& row : rows) {
      const bool is_marked = color && row.before != row.after && row.trend != 0;
      absl::StrAppendFormat(&text, "%-*s%*s%s%*s%s\n", labels, row.label, numbers, row.before,
                            !is_marked      ? ""
                            : row.trend < 0 ? "\x1b[32m"
                                            : "\x1b[33m",
                            numbers, row.after, is_marked ? "\x1b[0m" : "");
    }
    if (!rows.empty()) absl::StrAppend(&text, std::string(labels + 2 * numbers, '-'), "\n");
  }
  return absl::StrCat(text, VerdictOf(report), "\n", LinesOf(report.caveats));
}

}  // namespace untwist::internal
