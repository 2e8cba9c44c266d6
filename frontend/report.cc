#include "frontend/report.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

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

}  // namespace

std::string ReportAsJson(const Report& report) {
  using Json = nlohmann::ordered_json;
  Json json = {
      {"cost", {{"before", report.before.cost}, {"after", report.after.cost}, {"lower_bound", report.lower_bound}}},
      {"optimal", report.is_optimal},
      {"unchanged", report.kept_because.empty() ? Json() : Json(report.kept_because)},
      {"operators", {{"before", report.before.operators}, {"after", report.after.operators}}},
      {"egraph", {{"nodes", report.enodes}, {"classes", report.eclasses}}},
      {"iterations", report.run.iterations},
      {"stop_reason", std::string(egraph::NameOf(report.run.stop))},
      {"layout_cap_reached", report.reached_layout_cap},
      {"rules", Json::object()},
      {"seconds", Json::object()},
  };
  for (const auto& [rule, count] : report.run.fired) json["rules"][rule] = count;
  for (const auto& [stage, time] : report.stages) json["seconds"][stage] = absl::ToDoubleSeconds(time);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string Summarize(const Report& report) {
  std::string text =
      report.kept_because.empty()
          ? absl::StrFormat("%d -> %d nodes, %d -> %d Transposes, cost %.0f -> %.0f\n", CountNodes(report.before),
                            CountNodes(report.after), CountOf(report.before, "Transpose"),
                            CountOf(report.after, "Transpose"), report.before.cost, report.after.cost)
          : absl::StrCat("The graph is unchanged: ", report.kept_because, ".\n");
  if (report.run.stop != egraph::StopReason::kSaturated) {
    absl::StrAppend(&text, "The search stopped early (", egraph::NameOf(report.run.stop),
                    "): the graph is right, but a cheaper one may exist.\n");
  }
  return text;
}

}  // namespace untwist::internal
