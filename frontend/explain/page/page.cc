#include "frontend/explain/page/page.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "frontend/api/wording.h"
#include "frontend/explain/differences.h"
#include "frontend/explain/page/template.h"
#include "frontend/explain/rule_words.h"
#include "frontend/explain/sentences.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

using Json = nlohmann::json;

// In the order of Fate::Kind and of PairedGraphs::Role.
constexpr const char* kFates[] = {"unused", "paired",   "folded",   "precomputed",
                                  "sizes",  "needless", "repeated", "added"};
constexpr const char* kRoles[] = {"computing", "view", "constant", "sizes"};

// What the page's script needs of a graph. Values are listed once, and nodes refer to them by their place. An
// operator's `id` is its index in the graph.
class GraphData {
 public:
  explicit GraphData(const PairedGraphs::Side& side) : side_(side) {}

  Json Describe() && {
    const Graph& graph = side_.model.graph;
    for (const Declaration& input : graph.inputs) {
      if (!side_.inference.values.at(input.name).tensor) AddNode("input", "input", input.name, {}, {input.name});
    }
    for (const int index : side_.inference.order) {
      if (!graph.nodes[index].Is("Constant")) AddOperator(index);
    }
    for (const Declaration& output : graph.outputs) AddNode("output", "output", output.name, {output.name}, {});
    return {{"nodes", std::move(nodes_)}, {"values", std::move(values_)}};
  }

 private:
  void AddOperator(int index) {
    const Node& node = side_.model.graph.nodes[index];
    const Fate& fate = side_.fates[index];
    Json& json =
        AddNode(kRoles[static_cast<int>(side_.roles[index])], OperatorOf(node), node.name, ReadsOf(node), node.outputs);
    json["id"] = index;
    json["nanoseconds"] = std::llround(std::min(side_.efforts[index].nanoseconds, 1e18));
    json["fate"] = kFates[static_cast<int>(fate.kind)];
    json["other"] = fate.other;
    if (!fate.rule.empty()) json["cause"] = AsSentence(Described({fate.rule}));
    if (!fate.differences.empty()) json["differences"] = fate.differences;
    for (const Attribute& attribute : node.attributes) {
      json["attributes"].push_back(Printable(absl::StrCat(attribute.name, " = ", TextOf(attribute.value))));
    }
  }

  Json& AddNode(const char* role, const std::string& op, const std::string& name, const std::vector<std::string>& reads,
                const std::vector<std::string>& writes) {
    return nodes_.emplace_back(Json{{"role", role},
                                    {"op", Printable(op)},
                                    {"name", Printable(name)},
                                    {"reads", PlacesOf(reads)},
                                    {"writes", PlacesOf(writes)}});
  }

  std::vector<size_t> PlacesOf(const std::vector<std::string>& names) {
    std::vector<size_t> places;
    for (const std::string& name : names) {
      if (name.empty()) continue;
      const auto [found, is_new] = places_.try_emplace(name, values_.size());
      places.push_back(found->second);
      if (!is_new) continue;
      const auto known = side_.inference.values.find(name);
      const Value value = known == side_.inference.values.end() ? Value() : known->second;
      values_.push_back({{"name", Printable(name)},
                         {"type", value.type == DataType::kUndefined ? "" : std::string(NameOf(value.type))},
                         {"shape", value.shape ? Printable(ToString(*value.shape)) : ""}});
    }
    return places;
  }

  const PairedGraphs::Side& side_;
  Json nodes_ = Json::array();
  Json values_ = Json::array();
  absl::flat_hash_map<std::string, size_t> places_;
};

Json DataOf(const PairedGraphs& pairing) {
  return {{"before", GraphData(pairing.before).Describe()},
          {"after", GraphData(pairing.after).Describe()},
          {"parent", pairing.parent},
          {"owner", pairing.owner},
          {"attribute", Printable(pairing.attribute)}};
}

Json DataOf(const std::vector<SummaryRow>& rows) {
  Json json = Json::array();
  for (const SummaryRow& row : rows) json.push_back(Json::array({row.label, row.before, row.after, row.change}));
  return json;
}

Json DataOf(const Mention& mention) {
  if (mention.value.empty()) return {{"text", mention.text}};
  return {{"text", mention.text}, {"value", Printable(mention.value)}, {"isOutput", mention.is_output}};
}

// An entry's `scope` is the place of its graph among `pairings`, or null if that is not drawn.
Json DataOf(const std::vector<Group>& groups, const std::vector<PairedGraphs>& pairings) {
  absl::flat_hash_map<std::string, Json> scopes;
  for (size_t i = 0; i < pairings.size(); ++i) scopes.try_emplace(KeyOf(pairings[i].before.model.graph), i);
  Json json = Json::array();
  for (const Group& group : groups) {
    Json entries = Json::array();
    for (const Entry& entry : group.entries) {
      Json reasons = Json::array();
      for (const Sentence& sentence : entry.reasons) {
        Json& parts = reasons.emplace_back(Json::array());
        for (const Mention& part : sentence) parts.push_back(DataOf(part));
      }
      entries.push_back({{"subject", DataOf(entry.subject)},
                         {"scope", scopes[entry.graph]},
                         {"details", entry.details},
                         {"reasons", std::move(reasons)}});
    }
    json.push_back({{"heading", group.heading}, {"entries", std::move(entries)}});
  }
  return json;
}

}  // namespace

std::string PageOf(const std::string& title, const Explained& explained, std::optional<FileBytes> files) {
  const Report& report = explained.optimized.report;
  const Explanation& explanation = explained.explanation;
  Json data = {{"title", Printable(title)},
               {"totals", DataOf(TotalRows(report, files))},
               {"assumptions", AssumptionsOf(report)},
               {"operators", DataOf(DetailRows(report))},
               {"verdict", VerdictOf(report)},
               {"remaining", DataOf(GroupsOfRemaining(explanation), explained.pairings)},
               {"removed", DataOf(GroupsOfRemoved(explanation), explained.pairings)},
               {"savings", Json::array()},
               {"advice", Json::array()}};
  for (const Saving& saving : explanation.savings) data["savings"].push_back(TextOf(saving));
  for (const Advice& advice : explanation.advice) data["advice"].push_back(TextOf(advice, explanation));
  for (const PairedGraphs& pairing : explained.pairings) data["scopes"].push_back(DataOf(pairing));

  // Without a "<", nothing in the data can end its script element.
  const std::string text =
      absl::StrReplaceAll(data.dump(-1, ' ', false, Json::error_handler_t::replace), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(kPageTemplate, {{"{{data}}", text}});
}

}  // namespace untwist::internal
