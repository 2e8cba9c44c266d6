#include "frontend/formats/egraph_file.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/storage/input.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Other tools add keys of their own, so unknown ones are ignored.
template <typename T>
absl::StatusOr<const T*> Member(const Json& object, absl::string_view key, absl::string_view kind, const T* otherwise) {
  if (object.As<Json::Object>() == nullptr) return Expected("an object", object);
  const Json* json = object.Find(key);
  if (json == nullptr)
    return otherwise != nullptr ? absl::StatusOr<const T*>(otherwise) : Invalid(Quoted(key), " is missing");
  return json->As<T>() != nullptr ? absl::StatusOr<const T*>(json->As<T>()) : At(Quoted(key), Expected(kind, *json));
}

class EGraphReader {
 public:
  absl::StatusOr<EGraphFile> Read(const Json& json) && {
    ASSIGN_OR_RETURN(const auto* nodes, Member<Json::Object>(json, "nodes", "an object", nullptr));
    static const Json::List kNotGiven;
    ASSIGN_OR_RETURN(const auto* roots, Member(json, "root_eclasses", "a list", &kNotGiven));
    for (const auto& [name, node] : *nodes) {
      if (const absl::Status status = Declare(name, node); !status.ok()) return At("node " + Quoted(name), status);
    }
    if (roots == &kNotGiven) children_.resize(classes_.size());
    for (const auto& [name, node] : *nodes) {
      if (const absl::Status status = Define(name, node); !status.ok()) return At("node " + Quoted(name), status);
    }
    RETURN_IF_ERROR(
        At("\"root_eclasses\"", Resolve(*roots, classes_, "no node is in the class ", file_.problem.roots)));
    if (roots == &kNotGiven) TakeTopsAsRoots();
    return std::move(file_);
  }

 private:
  using Ids = absl::flat_hash_map<absl::string_view, dag::Id>;

  static absl::Status Resolve(const Json::List& names, const Ids& ids, const char* unknown, std::vector<dag::Id>& out) {
    for (const Json& name : names) {
      if (name.As<std::string>() == nullptr) return Expected("a string", name);
      const auto found = ids.find(*name.As<std::string>());
      if (found == ids.end()) return Invalid(unknown, Quoted(*name.As<std::string>()));
      out.push_back(found->second);
    }
    return absl::OkStatus();
  }

  absl::Status Declare(const std::string& name, const Json& node) {
    ASSIGN_OR_RETURN(const auto* eclass, Member<std::string>(node, "eclass", "a string", nullptr));
    const auto [found, is_new] = classes_.try_emplace(*eclass, classes_.size());
    if (is_new) file_.class_names.push_back(*eclass);
    return class_of_.try_emplace(name, found->second).second ? absl::OkStatus() : Invalid("it is defined twice");
  }

  absl::Status Define(const std::string& name, const Json& json) {
    static const Json::List kNoChildren;
    constexpr bool kNo = false;
    dag::Node node = {class_of_.at(name)};
    ASSIGN_OR_RETURN(const auto* children, Member(json, "children", "a list", &kNoChildren));
    RETURN_IF_ERROR(At("\"children\"", Resolve(*children, class_of_, "there is no node ", node.children)));
    ASSIGN_OR_RETURN(const bool* is_subsumed, Member(json, "subsumed", "true or false", &kNo));
    if (const Json* cost = json.Find("cost")) {
      const absl::StatusOr<double> value = ReadDouble(*cost);
      RETURN_IF_ERROR(At("\"cost\"", value.status()));
      node.cost = *value;
    }
    if (!children_.empty()) std::ranges::copy(node.children, std::back_inserter(children_[node.eclass]));
    if (*is_subsumed) return absl::OkStatus();
    if (node.cost < 0 || !std::isfinite(node.cost)) {
      return Unsupported("it costs ", node.cost, ", and only finite costs that are not negative are supported");
    }
    file_.problem.nodes.push_back(std::move(node));
    file_.node_names.push_back(name);
    return absl::OkStatus();
  }

  // Those of `starts` that no earlier one leads to.
  std::vector<dag::Id> NotReachedBefore(const std::vector<dag::Id>& starts) const {
    std::vector<dag::Id> kept;
    std::vector<bool> is_reached(children_.size());
    for (const dag::Id start : starts) {
      if (!is_reached[start]) kept.push_back(start);
      for (std::vector<dag::Id> open = {start}; !open.empty();) {
        const dag::Id id = open.back();
        open.pop_back();
        if (!is_reached[id]) std::ranges::copy(children_[id], std::back_inserter(open));
        is_reached[id] = true;
      }
    }
    return kept;
  }

  // The classes that no other uses, and the first of each cycle that nothing else uses.
  void TakeTopsAsRoots() {
    std::vector<dag::Id> starts;
    for (const dag::Node& node : file_.problem.nodes) starts.push_back(node.eclass);
    for (int pass = 0; pass < 2; ++pass) {
      starts = NotReachedBefore(starts);
      std::ranges::reverse(starts);
    }
    file_.problem.roots = std::move(starts);
  }

  EGraphFile file_;
  std::vector<std::vector<dag::Id>> children_;  // By class, with those of subsumed nodes, if no roots are given.
  Ids classes_;
  Ids class_of_;  // By node.
};

std::string Dump(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

absl::StatusOr<EGraphFile> ParseEGraph(absl::string_view text) {
  RETURN_IF_ERROR(CheckHasContents(text));
  ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  return EGraphReader().Read(json);
}

absl::StatusOr<EGraphFile> ReadEGraph(const std::string& path) { return ParseFile(path, ParseEGraph); }

std::string ChoiceAsJson(const EGraphFile& file, const dag::Choice& choice) {
  const auto entry = [&](std::string* text, uint32_t node) {
    absl::StrAppend(text, "\n  ", Dump(file.class_names[file.problem.nodes[node].eclass]), ": ",
                    Dump(file.node_names[node]));
  };
  return absl::StrCat("{\"cost\": ", Dump(choice.cost), ", \"lower_bound\": ", Dump(choice.lower_bound),
                      ", \"optimal\": ", Dump(choice.is_optimal), ", \"choices\": {",
                      absl::StrJoin(choice.nodes, ",", entry), "\n}}\n");
}

}  // namespace untwist::internal
