#include "frontend/explain/page/page.h"

#include <nlohmann/json.hpp>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "extract/target/graph_cost.h"
#include "frontend/api/report.h"
#include "frontend/api/wording.h"
#include "frontend/explain/page/template.h"
#include "ir/infer.h"
#include "ir/names.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Json = nlohmann::json;

std::string TextOf(const Attribute::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return absl::StrCat(*number);
  if (const auto* number = std::get_if<float>(&value)) return absl::StrCat(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return Quoted(*text);
  if (const auto* list = std::get_if<Ints>(&value)) return absl::StrCat("[", absl::StrJoin(*list, ","), "]");
  if (const auto* graph = std::get_if<GraphPtr>(&value)) return Counted(std::ssize((*graph)->nodes), "node");
  return "...";
}

// What the page's script needs of a graph. Values are listed once, and nodes refer to them by their place.
class GraphData {
 public:
  GraphData(const Model& model, const Inference& inference) : graph_(model.graph), inference_(inference) {}

  Json Describe(const std::vector<double>& costs) && {
    for (const Declaration& input : graph_.inputs) {
      if (!inference_.values.at(input.name).tensor) AddNode("input", "input", input.name, {}, {input.name});
    }
    for (const int index : inference_.order) {
      const Node& node = graph_.nodes[index];
      if (node.Is("Constant")) continue;
      std::vector<std::string> reads = node.inputs;
      std::ranges::copy(CapturesOf(node), std::back_inserter(reads));
      Json& json = AddNode("operator", OperatorOf(node), node.name, reads, node.outputs);
      json["cost"] = costs[index];
      for (const Attribute& attribute : node.attributes) {
        json["attributes"].push_back(Printable(absl::StrCat(attribute.name, " = ", TextOf(attribute.value))));
      }
    }
    for (const Declaration& output : graph_.outputs) AddNode("output", "output", output.name, {output.name}, {});
    return {{"nodes", std::move(nodes_)}, {"values", std::move(values_)}};
  }

 private:
  Json& AddNode(const char* kind, const std::string& op, const std::string& name, const std::vector<std::string>& reads,
                const std::vector<std::string>& writes) {
    return nodes_.emplace_back(Json{{"kind", kind},
                                    {"op", Printable(op)},
                                    {"name", Printable(name)},
                                    {"reads", PlacesOf(reads)},
                                    {"writes", PlacesOf(writes)},
                                    {"attributes", Json::array()}});
  }

  std::vector<size_t> PlacesOf(const std::vector<std::string>& names) {
    std::vector<size_t> places;
    for (const std::string& name : names) {
      if (name.empty()) continue;
      const auto [found, is_new] = places_.try_emplace(name, values_.size());
      places.push_back(found->second);
      if (!is_new) continue;
      const auto known = inference_.values.find(name);
      const Value value = known == inference_.values.end() ? Value() : known->second;
      values_.push_back({{"name", Printable(name)},
                         {"type", value.type == DataType::kUndefined ? "" : std::string(NameOf(value.type))},
                         {"shape", value.shape ? Printable(ToString(*value.shape)) : ""}});
    }
    return places;
  }

  const Graph& graph_;
  const Inference& inference_;
  Json nodes_ = Json::array();
  Json values_ = Json::array();
  absl::flat_hash_map<std::string, size_t> places_;
};

absl::StatusOr<Json> DataOf(const Model& model, const CostModel& costs) {
  ASSIGN_OR_RETURN(const Inference inference, Infer(model));
  return GraphData(model, inference).Describe(CostsOfNodes(model, inference, costs));
}

Json DataOf(const std::vector<SummaryRow>& rows) {
  Json json = Json::array();
  for (const SummaryRow& row : rows) json.push_back(Json::array({row.label, row.before, row.after}));
  return json;
}

Json DataOf(const Explanation& explanation) {
  Json json = {{"remaining", Json::array()}, {"removed", Json::array()}, {"advice", Json::array()}};
  for (const Remaining& transpose : explanation.remaining) {
    std::vector<std::string> holders;
    for (const Holder& holder : transpose.above) holders.push_back(Printable(holder.value));
    for (const Holder& holder : transpose.below) holders.push_back(Printable(holder.value));
    json["remaining"].push_back({{"value", Printable(transpose.value)},
                                 {"title", transpose.title},
                                 {"cost", transpose.cost},
                                 {"reasons", ReasonsOf(transpose)},
                                 {"holders", holders}});
  }
  for (const Removed& transpose : explanation.removed) {
    json["removed"].push_back({{"value", Printable(transpose.value)},
                               {"title", transpose.title},
                               {"reasons", Json::array({ReasonOf(transpose)})}});
  }
  for (const Advice& advice : explanation.advice) json["advice"].push_back(internal::TextOf(advice));
  return json;
}

}  // namespace

absl::StatusOr<std::string> PageOf(const std::string& title, const Model& input, const Explained& explained,
                                   const CostModel& costs) {
  ASSIGN_OR_RETURN(const Inference inference, Infer(input));
  const CostModel sized = WithTypicalSizes(costs, input, inference);
  const Report& report = explained.optimized.report;
  Json data = DataOf(explained.explanation);
  data["title"] = Printable(title);
  data["totals"] = DataOf(TotalRows(report, std::nullopt));
  data["operators"] = DataOf(OperatorRows(report));
  data["verdict"] = VerdictOf(report);
  ASSIGN_OR_RETURN(data["before"], DataOf(input, sized));
  ASSIGN_OR_RETURN(data["after"], DataOf(explained.optimized.model, sized));

  // Without a "<", nothing in the data can end its script element.
  const std::string text =
      absl::StrReplaceAll(data.dump(-1, ' ', false, Json::error_handler_t::replace), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(kPageTemplate, {{"{{data}}", text}});
}

}  // namespace untwist::internal
