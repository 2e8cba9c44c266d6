#include "frontend/formats/target_file.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "extract/target/patterns.h"
#include "frontend/formats/cost_file.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/storage/input.h"
#include "frontend/formats/targets/built_in.h"
#include "ir/ops/support.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int64_t kTargetVersion = 1;
constexpr int kMostBases = 16;

auto IntIn(int64_t least, int64_t most) {
  return [=](const Json& json) -> absl::StatusOr<int> {
    const absl::StatusOr<int64_t> number = json.As<bool>() != nullptr ? Invalid("") : ReadInt(json);
    if (number.ok() && *number >= least && *number <= most) return static_cast<int>(*number);
    return Expected(absl::StrCat("a whole number from ", least, " to ", most), json);
  };
}

// The index of the name that `json` is.
absl::StatusOr<size_t> ReadChoice(const Json& json, absl::Span<const char* const> names) {
  ASSIGN_OR_RETURN(const std::string name, ReadText(json));
  const auto* const found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  return Expected(absl::StrCat("one of ", absl::StrJoin(names, ", ")), json);
}

absl::StatusOr<std::string> ReadOperator(const Json& json) {
  ASSIGN_OR_RETURN(std::string op, ReadText(json));
  RETURN_IF_ERROR(CheckOperatorName(op));
  return op;
}

absl::StatusOr<std::string> ReadApproximated(const Json& json) {
  RETURN_IF_ERROR(ReadChoice(json, {"Erf"}).status());
  return ReadText(json);
}

absl::StatusOr<std::vector<std::string>> ReadPattern(const Json& json) {
  if (const auto* list = json.As<Json::List>()) {
    return list->size() < 2 ? Invalid("a chain needs two operators or more") : ReadList(json, ReadOperator);
  }
  ASSIGN_OR_RETURN(const size_t index, ReadChoice(json, kPatternNames));
  return std::vector<std::string>{kPatternNames[index]};
}

// A list adds to that of the base.
template <typename T, typename Reader>
void AddEach(Fields& fields, absl::string_view key, std::set<T>& set, Reader read) {
  std::vector<T> items;
  fields.Read(key, items, [&](const Json& json) { return ReadList(json, read); });
  set.insert(items.begin(), items.end());
}

void ReadLimits(Fields& fields, Target& target) {
  fields.Read("opset", target.opset, IntIn(kOldestOpset, kNewestOpset));
  fields.Read("max_rank", target.max_rank, IntIn(1, kMaxRank));
  AddEach(fields, "forbid", target.forbidden, ReadOperator);
  if (fields.Use("allow") != nullptr && !target.allowed) target.allowed.emplace();
  if (target.allowed) AddEach(fields, "allow", *target.allowed, ReadOperator);
  AddEach(fields, "forbid_types", target.forbidden_types, ReadDataType);
  fields.Read("fixed_sizes", target.has_fixed_sizes, ReadBool);
}

void ReadWishes(Fields& fields, TargetFile& file) {
  std::set<size_t> avoided;
  AddEach(fields, "avoid", avoided, [](const Json& json) { return ReadChoice(json, kHazardNames); });
  for (const size_t hazard : avoided) file.target.avoided.set(hazard);
  AddEach(fields, "approximate", file.target.approximated, ReadApproximated);
  AddEach(fields, "prefer", file.costs.preferred, ReadOperator);
  AddEach(fields, "keep_whole", file.costs.whole, ReadPattern);
}

// One file of a target.
struct Layer {
  std::string path;  // Or the name of a built-in target.
  Json json;
};

absl::StatusOr<Json> ParseLayer(absl::string_view text) {
  RETURN_IF_ERROR(CheckHasContents(text));
  ASSIGN_OR_RETURN(Json json, ParseJson(text));
  RETURN_IF_ERROR(CheckVersion(json, kTargetVersion));
  return json;
}

// The target and its bases, the last base first. A base is found from the folder of the file that names it.
absl::StatusOr<std::vector<Layer>> ReadLayers(std::string name) {
  const std::map<std::string, std::string> built_in = BuiltInTargets();
  std::vector<Layer> layers;
  for (std::filesystem::path folder; layers.size() <= kMostBases;) {
    const std::string path = built_in.contains(name) ? name : (folder / name).string();
    absl::StatusOr<Json> json = built_in.contains(name) ? ParseLayer(built_in.at(name)) : ParseFile(path, ParseLayer);
    if (std::error_code ignored; !json.ok() && !std::filesystem::exists(path, ignored)) {
      const auto key = [](std::string* out, const auto& entry) { *out += entry.first; };
      return Invalid(json.status().message(), " (a target is ", absl::StrJoin(built_in, ", ", key), " or a file)");
    }
    RETURN_IF_ERROR(json.status());
    const Json* base = layers.insert(layers.begin(), {path, *std::move(json)})->json.Find("base");
    if (base == nullptr || base->As<std::string>() == nullptr) return layers;
    name = *base->As<std::string>();
    folder = std::filesystem::path(path).parent_path();
  }
  return Invalid(layers.back().path, ": its bases form a cycle, or are more than ", kMostBases);
}

}  // namespace

absl::StatusOr<TargetFile> FindTarget(const TargetChoice& choice, int64_t model_opset) {
  ASSIGN_OR_RETURN(CostModel costs, FindCostModel(choice.cost));
  ASSIGN_OR_RETURN(const std::vector<Layer> layers, ReadLayers(choice.name));
  TargetFile file = {{.name = choice.name}, std::move(costs)};
  std::vector<Fields> all;
  for (const Layer& layer : layers) ReadLimits(all.emplace_back(layer.json), file.target);
  if (choice.opset) file.target.opset = choice.opset;
  for (size_t i = 0; i < layers.size(); ++i) {
    Fields& fields = all[i];
    std::string base;
    fields.Require("version");
    fields.Use("version");
    fields.Use("$schema");
    fields.Read("base", base, ReadText);
    // The default cost model yields to one that the target names.
    fields.Read("cost", file.costs,
                [&](const Json& cost) { return WithCosts(file.costs, cost, choice.cost == "cpu"); });
    ReadWishes(fields, file);
    AddRules(fields, file.target.opset.value_or(model_opset), file.rules);
    RETURN_IF_ERROR(At(layers[i].path, fields.Finish()));
  }
  return file;
}

}  // namespace untwist::internal
