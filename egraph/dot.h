// An e-graph as a drawing for Graphviz.
#pragma once

#include <cstddef>
#include <string>

#include "absl/strings/str_cat.h"
#include "egraph/id.h"
#include "egraph/internal/quote.h"

namespace untwist::egraph {

// A rebuilt e-graph whose operators have ToText(), in the DOT language. Each class is a box around its nodes. Where a
// node has several children, its edges are numbered.
template <typename G>
std::string ToDot(const G& egraph) {
  const auto escape = [](char c) -> std::string {
    if (c == '"' || c == '\\') return {'\\', c};
    if (c == '&') return "&amp;";  // Graphviz reads entities in every label.
    return c == '\n' ? "\\n" : std::string(1, c < ' ' ? ' ' : c);
  };
  std::string boxes;
  std::string edges;
  for (const Id id : egraph.Classes()) {
    absl::StrAppend(&boxes, "  subgraph cluster_", id, " {\n    label=", id, " style=dotted\n");
    size_t index = 0;
    for (const auto& node : egraph.Nodes(id)) {
      const std::string name = absl::StrCat("n", id, "_", index++);
      absl::StrAppend(&boxes, "    ", name, " [label=", internal::Quote(node.op.ToText(), escape), "]\n");
      for (size_t i = 0; i < node.children.size(); ++i) {
        // An edge can end at a box only if it starts outside that.
        const Id child = node.children[i];
        absl::StrAppend(&edges, "  ", name, " -> n", child, "_0 [",
                        child == id ? "style=dashed" : absl::StrCat("lhead=cluster_", child),
                        node.children.size() > 1 ? absl::StrCat(" taillabel=", i) : "", "]\n");
      }
    }
    boxes += "  }\n";
  }
  return absl::StrCat("digraph egraph {\n  compound=true\n", boxes, edges, "}\n");
}

}  // namespace untwist::egraph
