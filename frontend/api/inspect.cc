#include "frontend/api/inspect.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_join.h"
#include "frontend/api/report.h"
#include "frontend/api/wording.h"
#include "frontend/formats/json/walk.h"
#include "ir/declared.h"
#include "ir/infer.h"
#include "ir/names.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

// A longer label pushes only its own value to the right.
constexpr size_t kWidestLabel = 40;

void AddSection(absl::string_view title, const Rows& rows, std::string& text) {
  const auto width_of = [](const std::string& label) {
    return static_cast<size_t>(std::ranges::count_if(label, [](char c) { return (c & 0xc0) != 0x80; }));
  };
  size_t width = 0;
  for (const auto& [label, value] : rows) width = std::clamp(width_of(Printable(label)), width, kWidestLabel);
  absl::StrAppend(&text, text.empty() ? "" : "\n", title, "\n");
  for (const auto& [raw, value] : rows) {
    const std::string label = Printable(raw);
    absl::StrAppend(&text, "  ", label, std::string(width - std::min(width, width_of(label)) + 2, ' '),
                    Printable(value), "\n");
  }
}

// "float32[batch,3,?]" or "sequence of int64"
std::string TypeText(const Declaration& declaration) {
  using Kind = ComposedType::Container::Kind;
  const ComposedType type = declaration.WholeType();
  std::string text;
  for (const ComposedType::Container& container : type.containers) {
    text += container.kind == Kind::kSequence   ? "sequence of "
            : container.kind == Kind::kOptional ? "optional "
            : container.kind == Kind::kSparse   ? "sparse "
                                                : absl::StrCat("map from ", NameOf(container.key), " to ");
  }
  text += type.type == DataType::kUndefined ? "unknown" : NameOf(type.type);
  if (!type.shape) return text;
  const auto append = [](std::string* out, const DeclaredDim& dim) {
    const std::string* name = NameOfSize(dim);
    *out += FixedSizeOf(dim) ? absl::StrCat(*FixedSizeOf(dim)) : name != nullptr ? *name : "?";
  };
  return absl::StrCat(text, "[", absl::StrJoin(*type.shape, ",", append), "]");
}

Rows InputRows(const Model& model) {
  absl::flat_hash_set<absl::string_view> stored;
  for (const Constant& constant : model.graph.constants) stored.insert(constant.name);
  Rows rows;
  for (const Declaration& input : model.graph.inputs) {
    // Before IR version 4, every constant is listed as an input.
    if (stored.contains(input.name) && model.ir_version < 4) continue;
    rows.emplace_back(input.name, TypeText(input) + (stored.contains(input.name) ? ", with a default" : ""));
  }
  return rows;
}

Rows VersionRows(const Model& model) {
  Rows rows;
  if (model.source) rows.emplace_back("File", model.source->path);
  if (!model.producer_name.value_or("").empty()) {
    const std::string version = model.producer_version.value_or("");
    rows.emplace_back("Producer", absl::StrCat(*model.producer_name, version.empty() ? "" : " ", version));
  }
  rows.emplace_back("IR version", absl::StrCat(model.ir_version));
  const auto append = [](std::string* out, const OpsetImport& opset) {
    absl::StrAppend(out, IsStandardDomain(opset.domain) ? "" : opset.domain + " ", opset.version);
  };
  rows.emplace_back("Opset", absl::StrJoin(model.opsets, ", ", append));
  return rows;
}

}  // namespace

absl::StatusOr<std::string> Inspect(const Model& model) {
  RETURN_IF_ERROR(Infer(model).status());
  std::map<std::string, int64_t> operators;
  int64_t nodes = 0;
  int64_t elements = 0;
  int64_t bytes = 0;
  const auto count = [&](const Constant& constant) {
    elements += constant.tensor.size();
    bytes += constant.tensor.StoredBytes();
  };
  VisitGraphs(model, [&](const Graph& graph, Whereabouts /*where*/) {
    nodes += std::ssize(graph.nodes);
    std::ranges::for_each(graph.constants, count);
    for (const Node& node : graph.nodes) {
      ++operators[OperatorOf(node)];
      if (const Constant* value = node.Is("Constant") ? node.Get<Constant>("value") : nullptr) count(*value);
    }
  });

  std::string text;
  AddSection("Model", VersionRows(model), text);
  AddSection("Inputs", InputRows(model), text);
  Rows rows;
  for (const Declaration& output : model.graph.outputs) rows.emplace_back(output.name, TypeText(output));
  AddSection("Outputs", std::exchange(rows, {}), text);
  for (const auto& [op, uses] : operators) rows.emplace_back(op, Grouped(static_cast<double>(uses)));
  AddSection("Operators", std::exchange(rows, {}), text);
  rows = {{"Nodes", Grouped(static_cast<double>(nodes))},
          {"Constants", absl::StrCat(Counted(elements, "element"), ", ", InBytes(static_cast<double>(bytes)))}};
  if (const std::optional<int64_t> size = FileBytesOf(model)) {
    rows.emplace_back("File size", InBytes(static_cast<double>(*size)));
  }
  AddSection("Totals", rows, text);
  return text;
}

}  // namespace untwist::internal
