#include "frontend/edit/cut.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "frontend/edit/size_labels.h"
#include "ir/declared.h"
#include "ir/edit_distance.h"
#include "ir/flow/shadows.h"
#include "ir/infer_scopes.h"
#include "ir/names.h"
#include "ir/schedule.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using NameSet = absl::flat_hash_set<std::string>;

constexpr size_t kMostSuggestions = 3;
constexpr size_t kLongestComparedName = 256;

// A new input or output.
struct End {
  Declaration declaration;
  DataType inner = DataType::kUndefined;  // The type that the graph has for it, if that is another.
};

bool IsAnEnd(const std::string& name, const std::vector<End>& ends) {
  return std::ranges::any_of(ends, [&](const End& end) { return end.declaration.name == name; });
}

std::string QuotedWithOr(const std::vector<std::string>& names) {
  return absl::StrJoin(names, " or ", [](std::string* text, const std::string& name) { *text += Quoted(name); });
}

// "; did you mean ...?", or nothing if none of `names` is near.
std::string Suggestion(const std::string& wrong, const std::vector<std::string>& names) {
  std::vector<std::string> nearest;
  size_t least = kLongestComparedName;
  for (const std::string& name : names) {
    if (std::max(name.size(), wrong.size()) > kLongestComparedName) continue;
    const size_t distance = EditDistance(wrong, name);
    const bool is_near = 3 * distance <= wrong.size() + 2 || absl::StrContains(name, wrong);
    if (!is_near || distance > least) continue;
    if (distance < std::exchange(least, distance)) nearest.clear();
    if (nearest.size() < kMostSuggestions && std::ranges::count(nearest, name) == 0) nearest.push_back(name);
  }
  return nearest.empty() ? "" : absl::StrCat("; did you mean ", QuotedWithOr(nearest), "?");
}

absl::Status NoSuchValue(const Graph& graph, const InferredScope& scope, const std::string& name) {
  const auto node = std::ranges::find(graph.nodes, name, &Node::name);
  if (node != graph.nodes.end() && !name.empty() && !node->outputs.empty()) {
    return Invalid("that is a node, not a value; did you mean its result ", QuotedWithOr(node->outputs), "?");
  }
  std::vector<std::string> names = DefinedNames(graph);
  if (std::ranges::count(names, name) > 0)
    return Invalid("it is inside a subgraph, and only the main graph can be cut");
  std::erase_if(names, [&](const std::string& other) { return !scope.values.contains(other); });
  return Invalid("the graph has no such value", Suggestion(name, names));
}

template <typename T>
const T* Named(const std::vector<T>& entities, const std::string& name) {
  const auto found = std::ranges::find(entities, name, &T::name);
  return found != entities.end() ? &*found : nullptr;
}

class EndReader {
 public:
  EndReader(const Model& model, const InferredScope& scope) : model_(model), scope_(scope), labels_(model, scope) {}

  // `old` are the inputs or outputs so far, and `role` is what messages call one.
  absl::StatusOr<std::vector<End>> Read(const std::vector<std::string>& texts, const std::vector<Declaration>& old,
                                        absl::string_view role) {
    std::vector<End> ends;
    NameSet names;
    for (const std::string& text : texts) {
      absl::StatusOr<End> end = ReadOne(text, old);
      if (end.ok() && !names.insert(end->declaration.name).second) end = Invalid("it is listed twice");
      if (!end.ok()) return At(absl::StrCat(role, " ", Quoted(text)), end.status());
      ends.push_back(*std::move(end));
    }
    return ends;
  }

 private:
  // TensorFlow's names end in ":0", so the whole text is tried first.
  absl::StatusOr<End> ReadOne(const std::string& text, const std::vector<Declaration>& old) {
    const size_t colon = scope_.values.contains(text) ? std::string::npos : text.rfind(':');
    const std::string suffix = colon != std::string::npos ? text.substr(colon + 1) : "";
    const std::optional<DataType> type =
        DataTypeNamed(absl::StrReplaceAll(suffix, {{"fp", "float"}, {"bf16", "bfloat16"}}));
    const std::string name = text.substr(0, colon);
    if (!scope_.values.contains(name)) return NoSuchValue(model_.graph, scope_, type ? name : text);
    if (colon != std::string::npos && !(type && IsCastable(*type))) {
      return Invalid(Quoted(suffix), " is no type such as fp32, fp16, int32, int64 or bool");
    }
    End end = {DeclarationOf(name, old)};
    Declaration& declaration = end.declaration;
    const bool is_untyped = declaration.type == DataType::kUndefined && !declaration.composed;
    if (!type) {
      if (is_untyped) return Invalid("its type is unknown: add one, as in ", Quoted(name + ":fp32"));
      return end;
    }
    if (!is_untyped && declaration.type != *type) {
      if (!IsCastable(declaration.type) || model_.opset() == 0) return Invalid("it cannot be cast to ", NameOf(*type));
      end.inner = declaration.type;
    }
    declaration.type = *type;
    return end;
  }

  // Whether Cast takes the type in every opset.
  static bool IsCastable(DataType type) {
    return type > DataType::kUndefined && type <= DataType::kUint64 && type != DataType::kString;
  }

  Declaration DeclarationOf(const std::string& name, const std::vector<Declaration>& old) {
    const Declaration* kept = Named(old, name);
    if (kept != nullptr && (kept->type != DataType::kUndefined || kept->composed)) return *kept;
    Declaration inferred = labels_.Declare(name, scope_.values.at(name));
    const Graph& graph = model_.graph;
    for (const std::vector<Declaration>* list : {&graph.inputs, &graph.outputs, &graph.value_info}) {
      const Declaration* declared = Named(*list, name);
      if (declared != nullptr && declared->composed && !inferred.composed) inferred.SetType(*declared->composed);
    }
    return inferred;
  }

  const Model& model_;
  const InferredScope& scope_;
  SizeLabels labels_;
};

absl::Status DropOutputs(const std::vector<std::string>& unused, const Graph& graph, std::vector<End>& outputs) {
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const End& output : outputs) names.push_back(output.declaration.name);
  for (const std::string& name : unused) {
    if (std::ranges::count(names, name) == 0 && Named(graph.outputs, name) == nullptr) {
      return Invalid("unused output ", Quoted(name), ": the graph has no such output", Suggestion(name, names));
    }
    std::erase_if(outputs, [&](const End& output) { return output.declaration.name == name; });
  }
  return outputs.empty() ? Invalid("no output would be left") : absl::OkStatus();
}

// Makes inputs of the values, which whatever computed or stored them no longer defines.
void Sever(const std::vector<End>& inputs, Graph& graph) {
  NameSet severed;
  for (const End& input : inputs) {
    // One that is an input already keeps its default.
    if (Named(graph.inputs, input.declaration.name) == nullptr) severed.insert(input.declaration.name);
  }
  const auto is_severed = [&](const auto& entity) { return severed.contains(entity.name); };
  std::erase_if(graph.constants, is_severed);
  std::erase_if(graph.sparse_constants, is_severed);
  std::erase_if(graph.value_info, is_severed);
  NamePool names(graph);
  for (Node& node : graph.nodes) {
    for (std::string& output : node.outputs) {
      if (severed.contains(output)) output = names.NewName(output);
    }
  }
  std::vector<Declaration> old = std::exchange(graph.inputs, {});
  for (const End& input : inputs) graph.inputs.push_back(input.declaration);
  for (Declaration& input : old) {
    if (!IsAnEnd(input.name, inputs)) graph.inputs.push_back(std::move(input));
  }
}

// Drops what no output depends on. An annotation goes with its value, but holds on to its parameters.
absl::Status Prune(bool keeps_inputs, Graph& graph) {
  const auto names_read = [&](const Schedule& schedule) {
    NameSet read;
    for (const Declaration& output : graph.outputs) read.insert(output.name);
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!schedule.live[i]) continue;
      read.insert(schedule.reads[i].begin(), schedule.reads[i].end());
      read.insert(graph.nodes[i].outputs.begin(), graph.nodes[i].outputs.end());
    }
    return read;
  };
  std::vector<Annotation> annotations = std::exchange(graph.annotations, {});
  ASSIGN_OR_RETURN(Schedule schedule, ScheduleOf(graph, /*nested=*/false));
  NameSet used = names_read(schedule);
  std::erase_if(annotations, [&](const Annotation& annotation) { return !used.contains(annotation.value); });
  if (!annotations.empty()) {
    graph.annotations = std::move(annotations);
    ASSIGN_OR_RETURN(schedule, ScheduleOf(graph, /*nested=*/false));
    used = names_read(schedule);
    for (const Annotation& annotation : graph.annotations) {
      for (const auto& [role, name] : annotation.parameters) used.insert(name);
    }
  }
  for (size_t i = 0; keeps_inputs && i < graph.inputs.size(); ++i) used.insert(graph.inputs[i].name);

  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (schedule.live[i]) graph.nodes.push_back(std::move(nodes[i]));
  }
  const auto is_unused = [&](const auto& entity) { return !used.contains(entity.name); };
  std::erase_if(graph.inputs, is_unused);
  std::erase_if(graph.constants, is_unused);
  std::erase_if(graph.sparse_constants, is_unused);
  std::erase_if(graph.value_info, is_unused);
  return absl::OkStatus();
}

// The interface keeps the name, and the graph gets a new one for the value in its own type.
absl::Status AddCast(const End& end, bool is_input, Graph& graph) {
  const std::string& name = end.declaration.name;
  if (end.inner == DataType::kUndefined || Named(is_input ? graph.inputs : graph.outputs, name) == nullptr) {
    return absl::OkStatus();
  }
  if (Named(is_input ? graph.outputs : graph.inputs, name) != nullptr) return Invalid("it is an input and an output");
  if (is_input && Named(graph.constants, name) != nullptr) return Invalid("the input has a default value");
  if (!CanRename(graph) || !RenameShadows(graph)) return Invalid("parts of the model that pass through may name it");
  const std::string inner = NamePool(graph).NewName(name);
  graph = Renamed(std::move(graph), {{name, inner}});
  Declaration& declaration = *std::ranges::find(is_input ? graph.inputs : graph.outputs, inner, &Declaration::name);
  declaration.name = name;
  const auto to = static_cast<int64_t>(is_input ? end.inner : declaration.type);
  graph.nodes.insert(is_input ? graph.nodes.begin() : graph.nodes.end(),
                     {"Cast", {is_input ? name : inner}, {is_input ? inner : name}, {{"to", to}}});
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Model> WithCut(Model model, const GraphCut& cut) {
  if (cut.empty()) return model;
  if (model.has_training) return Invalid("it cannot be cut, since it has training steps");
  ASSIGN_OR_RETURN(const InferredScope scope, InferScopes(model));
  Graph& graph = model.graph;
  EndReader reader(model, scope);
  ASSIGN_OR_RETURN(const std::vector<End> inputs, reader.Read(cut.inputs, graph.inputs, "input"));
  ASSIGN_OR_RETURN(std::vector<End> outputs, reader.Read(cut.outputs, graph.outputs, "output"));
  for (size_t i = 0; cut.outputs.empty() && i < graph.outputs.size(); ++i) outputs.push_back({graph.outputs[i]});
  RETURN_IF_ERROR(DropOutputs(cut.unused_outputs, graph, outputs));

  // An old output's declaration may be all that is known of it.
  for (Declaration& output : std::exchange(graph.outputs, {})) {
    if (IsAnEnd(output.name, outputs) || Named(graph.value_info, output.name) != nullptr) continue;
    if (!Contradicts(output, scope.values.at(output.name))) graph.value_info.push_back(std::move(output));
  }
  // The cut may remove the nodes that made inference doubt a declared size.
  for (Declaration& declared : graph.value_info) {
    const auto value = scope.values.find(declared.name);
    if (value != scope.values.end()) OpenUnprovedSizes(declared, value->second);
  }
  for (const End& output : outputs) graph.outputs.push_back(output.declaration);

  // Before IR version 4, every constant is listed as an input, so it is no default that the new input could keep.
  if (model.ir_version < 4) {
    std::erase_if(graph.constants, [&](const Constant& constant) { return IsAnEnd(constant.name, inputs); });
  }
  Sever(inputs, graph);
  RETURN_IF_ERROR(Prune(/*keeps_inputs=*/cut.inputs.empty() && cut.outputs.empty(), graph));
  for (const End& input : inputs) {
    RETURN_IF_ERROR(At("input " + Quoted(input.declaration.name), AddCast(input, /*is_input=*/true, graph)));
  }
  for (const End& output : outputs) {
    RETURN_IF_ERROR(At("output " + Quoted(output.declaration.name), AddCast(output, /*is_input=*/false, graph)));
  }
  // A value that is now an input or output has its declaration there.
  std::erase_if(graph.value_info, [&](const Declaration& declared) {
    return IsAnEnd(declared.name, inputs) || (!cut.outputs.empty() && IsAnEnd(declared.name, outputs));
  });
  return model;
}

}  // namespace untwist::internal
