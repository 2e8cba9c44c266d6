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

class TargetReader {
 public:
  // The default cost model yields to one that the target names.
  TargetReader(CostModel costs, bool is_default) : file_{.costs = std::move(costs)}, is_default_(is_default) {}

  absl::StatusOr<TargetFile> Read(const std::string& name) && {
    RETURN_IF_ERROR(Add(name, {}, 0));
    file_.target.name = name;
    return std::move(file_);
  }

 private:
  absl::Status Add(const std::string& name, const std::filesystem::path& folder, int depth) {
    const std::map<std::string, std::string> built_in = BuiltInTargets();
    if (built_in.contains(name)) return AddText(built_in.at(name), folder, depth);
    const std::filesystem::path path = folder / name;
    const absl::StatusOr<MappedFile> file = MapFile(path.string());
    if (!file.ok()) {
      const auto key = [](std::string* out, const auto& entry) { *out += entry.first; };
      return Invalid(path.string(), ": ", file.status().message(), " (a target is ", absl::StrJoin(built_in, ", ", key),
                     " or a file)");
    }
    return At(path.string(), AddText(file->bytes, path.parent_path(), depth));
  }

  absl::Status AddText(absl::string_view text, const std::filesystem::path& folder, int depth) {
    RETURN_IF_ERROR(CheckHasContents(text));
    ASSIGN_OR_RETURN(const Json json, ParseJson(text));
    RETURN_IF_ERROR(CheckVersion(json, kTargetVersion));
    Fields fields(json);
    fields.Require("version");
    fields.Use("version");
    fields.Use("$schema");
    std::optional<std::string> base;
    fields.Read("base", base, ReadText);
    if (base && depth == kMostBases) return Invalid("its bases form a cycle, or are more than ", kMostBases);
    if (base) RETURN_IF_ERROR(Add(*base, folder, depth + 1));
    fields.Read("cost", file_.costs, [&](const Json& cost) { return WithCosts(file_.costs, cost, is_default_); });
    ReadLimits(fields, file_.target);
    ReadWishes(fields, file_);
    return fields.Finish();
  }

  TargetFile file_;
  bool is_default_;
};

}  // namespace

absl::StatusOr<TargetFile> FindTarget(const std::string& name_or_path, const std::string& cost) {
  ASSIGN_OR_RETURN(CostModel costs, FindCostModel(cost));
  return TargetReader(std::move(costs), cost == "cpu").Read(name_or_path);
}

}  // namespace untwist::internal
