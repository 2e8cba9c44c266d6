#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "frontend/formats/json/attributes.h"
#include "frontend/formats/json/lower.h"
#include "frontend/formats/json/walk.h"
#include "frontend/formats/json/warnings/warnings.h"
#include "ir/edit_distance.h"
#include "ir/ops/op.h"
#include "ir/ops/schema_rows.h"

namespace untwist::internal {
namespace {

using Names = std::vector<std::string>;

constexpr absl::string_view kDomains = "ai.onnx ai.onnx.ml com.microsoft";

// The values of an attribute, in any operator and opset that has it.
constexpr std::pair<absl::string_view, absl::string_view> kChoices[] = {
    {"approximate", "none tanh"},
    {"auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID"},
    {"coordinate_transformation_mode",
     "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn "
     "tf_crop_and_resize output_half_pixel"},
    {"direction", "forward reverse bidirectional LEFT RIGHT"},
    {"mode", "constant reflect edge wrap nearest linear bilinear cubic bicubic DCR CRD avg max circular TF IDF TFIDF"},
    {"nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
    {"padding_mode", "zeros border reflection"},
    {"reduction", "none add mul max min sum mean"},
};

Names Words(absl::string_view text) { return absl::StrSplit(text, ' '); }
bool Has(const Names& names, absl::string_view name) { return std::ranges::find(names, name) != names.end(); }

// `; did you mean "Transpose"?`, or nothing if none of `names` is near.
std::string Suggestion(absl::string_view name, const Names& names) {
  constexpr size_t kLongestName = 100;
  size_t least = name.size() > kLongestName ? 0 : name.size() < 4 ? 2 : 3;
  std::string nearest;
  for (const std::string& other : names) {
    const size_t distance = least > 0 ? EditDistance(name, other) : 0;
    if (distance < least) std::tie(least, nearest) = std::pair(distance, other);
  }
  return nearest.empty() ? "" : absl::StrCat("; did you mean ", Quoted(nearest), "?");
}

class NameChecker {
 public:
  NameChecker(const Model& model, bool is_verbatim, Warnings& warnings)
      : model_(model), is_verbatim_(is_verbatim), warnings_(warnings) {
    for (const SchemaRow& row : StandardSchemaRows()) std::ranges::move(Words(row.ops), std::back_inserter(standard_));
    standard_.emplace_back("LayoutTransform");
    for (const OpsetImport& opset : model.opsets) domains_.push_back(opset.domain);
    for (const Function& function : model.functions) {
      functions_[function.domain].push_back(function.name);
      domains_.push_back(function.domain);
    }
    std::erase(domains_, "");
  }

  void Check(const Graph& graph, Whereabouts site) {
    std::string place = site.function != nullptr ? "function " + Quoted(site.function->name) + ": " : "";
    if (site.nested) place += graph.name.empty() ? "a subgraph: " : "subgraph " + Quoted(graph.name) + ": ";
    const int64_t opset = StandardVersion(site.opsets(model_));
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (const std::string cause = FaultOf(graph.nodes[i], opset); !cause.empty())
        warnings_.Add(place + DescribeNode(graph.nodes[i], i), cause);
    }
    CheckValues(graph, place);
  }

 private:
  // Empty if there is none.
  std::string FaultOf(const Node& node, int64_t opset) const {
    const auto functions = functions_.find(node.domain);
    if (functions != functions_.end() && Has(functions->second, node.op)) return "";
    if (node.IsStandard()) return FaultOfStandard(node, opset);
    const bool is_imported = Has(domains_, node.domain);
    const std::string meant = !is_imported                    ? Suggestion(node.domain, domains_)
                              : functions != functions_.end() ? Suggestion(node.op, functions->second)
                                                              : "";
    if (meant.empty()) return "";
    return is_imported ? "the model has no such function" + meant
                       : absl::StrCat("the domain ", Quoted(node.domain), " is unknown", meant);
  }

  std::string FaultOfStandard(const Node& node, int64_t opset) const {
    if (node.op == "LayoutTransform" && !is_verbatim_) return "";
    const Schema* schema = StandardSchema(node.op);
    if (schema == nullptr) {
      const std::string meant = Suggestion(node.op, standard_);
      const bool may_exist =
          SchemaOfRow("onnxruntime." + node.op) != nullptr || (opset > kNewestOpset && meant.empty());
      if (may_exist) return "";
      return "ONNX has no such operator, so it passes through" +
             (meant.empty() ? "; one of your own needs a domain" : meant);
    }
    if (opset > kNewestOpset) return "";
    const Arity* arity = schema->ArityIn(opset);
    if (arity == nullptr) {
      if (SchemaOfRow("onnxruntime." + node.op) != nullptr) return "";
      const int64_t first = schema->arities[0].first;
      return absl::StrCat("opset ", opset, " has no such operator, so it passes through",
                          opset < first ? absl::StrCat("; it came in opset ", first) : "");
    }
    for (const auto& [ports, pattern, role] :
         {std::tuple(&node.inputs, arity->inputs, "inputs"), std::tuple(&node.outputs, arity->outputs, "outputs")}) {
      if (ports->size() > pattern.size() && !absl::EndsWith(pattern, "*"))
        return absl::StrCat("it has ", ports->size(), " ", role, ", and opset ", opset, " allows ", pattern.size());
    }
    return FaultOfAttributes(node, opset);
  }

  // The reader has refused a plain attribute that the operator lacks, but not a typed one.
  std::string FaultOfAttributes(const Node& node, int64_t opset) const {
    AttributeRules rules = AttributeRules::For(node, opset);
    if (!is_verbatim_) AllowConveniences(node, opset, rules);
    for (const Attribute& attribute : node.attributes) {
      const auto fault = [&](const auto&... parts) {
        return absl::StrCat("attribute ", Quoted(attribute.name), ": ", parts...);
      };
      const auto known = std::ranges::find(rules.known, absl::string_view(attribute.name), &AttributeSchema::name);
      if (known == rules.known.end()) return rules.open ? "" : fault("the operator has none of that name");
      const AttributeKind kind = KindOf(attribute.value);
      if (kind != known->kind && kind != AttributeKind::kUndefined && known->kind != AttributeKind::kUndefined)
        return fault("it is given as ", NameOf(kind), ", and the operator wants ", NameOf(known->kind));
      const auto* text = std::get_if<std::string>(&attribute.value);
      for (const auto& [name, choices] : kChoices) {
        if (text != nullptr && name == attribute.name && !Has(Words(choices), *text))
          return fault("ONNX has no ", Quoted(*text), Suggestion(*text, Words(choices)));
      }
    }
    return "";
  }

  void CheckValues(const Graph& graph, const std::string& place) {
    if (graph.value_info.empty() && graph.annotations.empty()) return;
    absl::flat_hash_set<absl::string_view> values;
    for (const Declaration& input : graph.inputs) values.insert(input.name);
    for (const Declaration& output : graph.outputs) values.insert(output.name);
    for (const Constant& constant : graph.constants) values.insert(constant.name);
    for (const SparseConstant& constant : graph.sparse_constants) values.insert(constant.name);
    for (const Node& node : graph.nodes) {
      values.insert(node.inputs.begin(), node.inputs.end());
      values.insert(node.outputs.begin(), node.outputs.end());
    }
    values.erase("");
    const auto warn = [&](const char* role, size_t index, const std::string& name, const char* cause) {
      warnings_.Add(absl::StrCat(place, role, " ", index, " ", Quoted(name)), cause);
    };
    constexpr const char* kNoValue = "the graph has no such value";
    absl::flat_hash_set<absl::string_view> declared;
    for (size_t i = 0; i < graph.value_info.size(); ++i) {
      const std::string& name = graph.value_info[i].name;
      if (!values.contains(name)) {
        warn("value_info", i, name, kNoValue);
      } else if (!declared.insert(name).second) {
        warn("value_info", i, name, "the value is declared twice");
      }
    }
    for (size_t i = 0; i < graph.annotations.size(); ++i) {
      if (!values.contains(graph.annotations[i].value)) warn("annotation", i, graph.annotations[i].value, kNoValue);
    }
  }

  const Model& model_;
  const bool is_verbatim_;
  Warnings& warnings_;
  Names standard_;
  Names domains_ = Words(kDomains);
  absl::flat_hash_map<std::string, Names> functions_;  // By domain.
};

}  // namespace

void WarnOfNames(const Model& model, bool is_verbatim, Warnings& warnings) {
  if (model.ir_version < 3) warnings.Add(Quoted("ir_version"), "ONNX has opsets from IR version 3");
  NameChecker checker(model, is_verbatim, warnings);
  VisitGraphs(model, [&](const Graph& graph, Whereabouts site) { checker.Check(graph, site); });
}

}  // namespace untwist::internal
