#include "frontend/explain/differences.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frontend/api/wording.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

constexpr absl::string_view kNone = "none";

const Value* ValueAt(const std::vector<std::string>& names, size_t port, const Inference& inference) {
  return port < names.size() && !names[port].empty() ? &inference.values.at(names[port]) : nullptr;
}

// A short list of integers is one of axes or sizes, and is shown whole.
std::string TextOf(const Value* value) {
  constexpr int64_t kLongestList = 8;
  if (value == nullptr) return std::string(kNone);
  if (value->tensor && value->type == DataType::kInt64 && value->tensor->size() <= kLongestList) {
    return absl::StrCat("{", absl::StrJoin(value->tensor->To<int64_t>(), ","), "}");
  }
  return absl::StrCat(value->type == DataType::kUndefined ? "" : NameOf(value->type),
                      value->shape ? ToString(*value->shape) : "[?]");
}

}  // namespace

std::vector<std::string> DifferencesOf(const Node& old, const Inference& before, const Node& node,
                                       const Inference& after) {
  std::vector<std::string> differences;
  const auto compare = [&](const std::string& what, const std::string& was, const std::string& is) {
    if (was != is) differences.push_back(Printable(absl::StrCat(what, ": ", was, " -> ", is)));
    return was == is;
  };
  compare("Operator", OperatorOf(old), OperatorOf(node));

  std::map<std::string, std::pair<std::string, std::string>> attributes;
  const auto texts_of = [&](const Attribute& attribute) -> auto& {
    return attributes.try_emplace(attribute.name, kNone, kNone).first->second;
  };
  for (const Attribute& attribute : old.attributes) texts_of(attribute).first = internal::TextOf(attribute.value);
  for (const Attribute& attribute : node.attributes) texts_of(attribute).second = internal::TextOf(attribute.value);
  for (const auto& [name, texts] : attributes) compare(name, texts.first, texts.second);

  // The target of a Reshape says no more than its result does.
  const size_t operands = node.Is("Reshape") ? 1 : std::max(old.inputs.size(), node.inputs.size());
  for (size_t port = 0; port < operands; ++port) {
    const Value* was = ValueAt(old.inputs, port, before);
    const Value* is = ValueAt(node.inputs, port, after);
    const std::string what = absl::StrCat("Operand ", port + 1);
    if (!compare(what, TextOf(was), TextOf(is)) || is == nullptr || !is->tensor) continue;
    if (!was->tensor || !(*was->tensor == *is->tensor)) differences.push_back(what + ": a new constant");
  }
  const size_t results = std::max(old.outputs.size(), node.outputs.size());
  for (size_t port = 0; port < results; ++port) {
    compare(results == 1 ? "Result" : absl::StrCat("Result ", port + 1), TextOf(ValueAt(old.outputs, port, before)),
            TextOf(ValueAt(node.outputs, port, after)));
  }
  return differences;
}

std::string TextOf(const Attribute::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return absl::StrCat(*number);
  if (const auto* number = std::get_if<float>(&value)) return absl::StrCat(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return Quoted(*text);
  if (const auto* list = std::get_if<Ints>(&value)) return absl::StrCat("[", absl::StrJoin(*list, ","), "]");
  if (const auto* graph = std::get_if<GraphPtr>(&value)) {
    return Counted(std::ranges::count_if((*graph)->nodes, [](const Node& node) { return !node.Is("Constant"); }),
                   "node");
  }
  return "...";
}

}  // namespace untwist::internal
