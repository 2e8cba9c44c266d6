#include "frontend/formats/cost_file.h"

#include <utility>

#include "absl/strings/match.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/json/syntax.h"
#include "frontend/formats/storage/input.h"
#include "ir/ops/schema.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int64_t kCostVersion = 1;

absl::StatusOr<double> ReadPrice(const Json& json) {
  ASSIGN_OR_RETURN(const double price, ReadDouble(json));
  if (price >= 0 && price <= 1e12) return price;
  return Expected("a price from 0 to 1e12", json);
}

absl::StatusOr<int64_t> ReadAssumedSize(const Json& json) {
  ASSIGN_OR_RETURN(const int64_t size, ReadInt(json));
  if (size >= 1 && size <= Dim::kLargestSymbol) return size;
  return Expected("a size of 1 or more", json);
}

absl::StatusOr<CostModel> ReadBase(const Json& json) {
  ASSIGN_OR_RETURN(const std::string name, ReadText(json));
  if (std::optional<CostModel> model = CostModel::Named(name)) return *std::move(model);
  return Expected(R"("cpu" or "bytes")", json);
}

absl::StatusOr<CostModel::Surcharge> ReadSurcharge(const Json& json) {
  CostModel::Surcharge surcharge;
  Fields fields(json);
  fields.Read("node", surcharge.node, ReadPrice);
  fields.Read("written_byte", surcharge.written_byte, ReadPrice);
  fields.Read("strided_byte", surcharge.strided_byte, ReadPrice);
  return fields.Finish(surcharge);
}

template <typename T>
auto MapOf(absl::StatusOr<T> (*read)(const Json&)) {
  return [read](const Json& json) -> absl::StatusOr<absl::flat_hash_map<std::string, T>> {
    ASSIGN_OR_RETURN(const auto pairs, ReadPairs(json));
    absl::flat_hash_map<std::string, T> map;
    for (const auto& [key, value] : pairs) {
      const absl::StatusOr<T> item = read(*value);
      RETURN_IF_ERROR(At(Quoted(key), item.status()));
      if (!map.emplace(key, *item).second) return Invalid("key ", Quoted(key), " is given twice");
    }
    return map;
  };
}

absl::StatusOr<absl::flat_hash_map<std::string, CostModel::Surcharge>> ReadSurcharges(const Json& json) {
  ASSIGN_OR_RETURN(const auto pairs, ReadPairs(json));
  for (const auto& [op, surcharge] : pairs) RETURN_IF_ERROR(CheckOperatorName(op));
  return MapOf(ReadSurcharge)(json);
}

absl::StatusOr<CostModel> WithPrices(CostModel model, const Json& json) {
  Fields fields(json);
  for (const auto& [name, price] : CostModel::kPrices) fields.Read(name, model.*price, ReadPrice);
  return fields.Finish(std::move(model));
}

absl::StatusOr<CostModel> WithFields(CostModel model, Fields& fields, bool takes_base) {
  std::optional<CostModel> base;
  fields.Read("base", base, ReadBase);
  if (base && takes_base) {
    base->preferred = std::move(model.preferred);
    base->whole = std::move(model.whole);
    model = *std::move(base);
  }
  CostModel own;
  fields.Read("prices", model, [&](const Json& prices) { return WithPrices(model, prices); });
  fields.Read("operators", own.surcharges, ReadSurcharges);
  fields.Read("sizes", own.sizes, MapOf(ReadAssumedSize));
  for (const auto& [op, surcharge] : own.surcharges) model.surcharges[op] = surcharge;
  for (const auto& [name, size] : own.sizes) model.sizes[name] = size;
  return fields.Finish(std::move(model));
}

}  // namespace

absl::Status CheckOperatorName(const std::string& op) {
  if (absl::StrContains(op, '.') || StandardSchema(op) != nullptr) return absl::OkStatus();
  if (const auto meant = OperatorMisspeltAs(op))
    return Invalid(Quoted(op), ": ONNX spells this operator ", Quoted(*meant));
  return Invalid(Quoted(op), R"(: ONNX has no such operator; any other needs its domain, as in "com.example.Op")");
}

absl::StatusOr<CostModel> WithCosts(CostModel model, const Json& json, bool takes_base) {
  Fields fields(json);
  return WithFields(std::move(model), fields, takes_base);
}

absl::StatusOr<CostModel> ParseCostModel(absl::string_view text) {
  RETURN_IF_ERROR(CheckHasContents(text));
  ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  RETURN_IF_ERROR(CheckVersion(json, kCostVersion));
  Fields fields(json);
  fields.Require("version");
  fields.Use("version");
  return WithFields({}, fields, true);
}

absl::StatusOr<CostModel> FindCostModel(const std::string& name_or_path) {
  if (std::optional<CostModel> model = CostModel::Named(name_or_path)) return *std::move(model);
  const absl::StatusOr<MappedFile> file = MapFile(name_or_path);
  if (!file.ok()) return Invalid(name_or_path, ": ", file.status().message(), " (--cost takes cpu, bytes or a file)");
  absl::StatusOr<CostModel> model = ParseCostModel(file->bytes);
  RETURN_IF_ERROR(At(name_or_path, model.status()));
  return model;
}

}  // namespace untwist::internal
