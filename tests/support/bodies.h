// Graphs with control flow, from text.
#pragma once

#include <algorithm>
#include <memory>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "ir/names.h"

namespace untwist::internal {

// Sets an attribute of the first `op` to the graph of `inner`, whose constants get names of their own.
inline Model With(Model model, absl::string_view op, absl::string_view attribute, const Model& inner) {
  Renaming renaming;
  for (const Constant& constant : inner.graph.constants)
    renaming[constant.name] = absl::StrCat(attribute, constant.name);
  std::ranges::find(model.graph.nodes, op, &Node::op)
      ->Set(attribute, std::make_shared<const Graph>(Renamed(inner.graph, renaming)));
  return model;
}

inline Model WithIf(absl::string_view text, const Model& then_branch, absl::string_view else_branch) {
  return With(With(ParseModel(text), "If", "then_branch", then_branch), "If", "else_branch", ParseModel(else_branch));
}

inline Model WithIf(absl::string_view text, absl::string_view then_branch, absl::string_view else_branch) {
  return WithIf(text, ParseModel(then_branch), else_branch);
}

inline Model WithLoop(absl::string_view text, absl::string_view body) {
  return With(ParseModel(text), "Loop", "body", ParseModel(absl::StrCat("i: i64[]; go: bool[];", body)));
}

inline const Graph& Inner(const Model& model, absl::string_view attribute) {
  return **std::ranges::find_if(model.graph.nodes, [&](const Node& node) {
             return node.Find(attribute) != nullptr;
           })->Get<GraphPtr>(attribute);
}

}  // namespace untwist::internal
