#include "frontend/explain/dot.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "extract/choose/origins.h"
#include "extract/extract.h"
#include "frontend/api/wording.h"
#include "ir/names.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Kind = Term::Kind;

constexpr size_t kMostENodes = 2000;
constexpr absl::string_view kChosenNode = R"(, fillcolor="#a6dba0", color="#1b7837", fontcolor=black, penwidth=2)";
constexpr absl::string_view kChosenEdge = R"(, color="#1b7837", penwidth=2)";

// Graphviz reads escapes and HTML entities in a label.
std::string Escaped(absl::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

class Drawing {
 public:
  explicit Drawing(const Search& search)
      : egraph_(search.loaded.egraph), origins_(search.loaded), plan_(search.extraction.plan) {
    for (const Plan::Step& step : plan_.steps) {
      if (step.term.kind != Kind::kView) chosen_.insert({step.term, step.children});
      if (step.results.size() < 2) continue;
      const Id tuple = *egraph_.Lookup(step.term, step.children);
      for (uint32_t i = 0; i < step.results.size(); ++i) chosen_.insert({{Kind::kResult, i}, {tuple}});
    }
  }

  std::string Draw() && {
    for (const Id id : egraph_.Classes()) DrawClass(id);
    return absl::StrCat(R"(digraph egraph {
  compound=true
  graph [fontname=Helvetica, fontsize=11, style="dashed,rounded", color=gray50, labeljust=l]
  node [fontname=Helvetica, fontsize=11, shape=box, style="filled,rounded", fillcolor=white, color=gray60, fontcolor=gray40]
  edge [color=gray70, arrowsize=0.7]
)",
                        classes_, edges_, "}\n");
  }

 private:
  std::string LabelOf(const ENode& node) const {
    const Tables& tables = egraph_.tables();
    switch (node.op.kind) {
      case Kind::kInput:
        return "input";
      case Kind::kConstant:
        return absl::StrCat("constant\\n", egraph_.data(node.eclass).size.ToString(), " x ",
                            NameOf(egraph_.data(node.eclass).type));
      case Kind::kSizes:
        return absl::StrCat("sizes\\n", Escaped(ToString(tables.sizes[node.op.index])));
      case Kind::kView:
        return LabelOf(tables.layouts[node.op.index]);
      case Kind::kOperation: {
        const Spelling& spelling = tables.operations[node.op.index].spelling;
        return absl::StrCat(Escaped(OperatorOf(spelling.node)), "\\n",
                            spelling.shapes.empty() ? "" : Escaped(ToString(spelling.shapes.back())));
      }
      default:
        return absl::StrCat("result ", node.op.index);
    }
  }

  static std::string LabelOf(const Layout& layout) { return absl::StrCat("View\\n", Escaped(layout.ToString())); }

  void DrawClass(Id id) {
    std::string names;
    for (const Source::Value* value : origins_.ValuesOf(id)) {
      absl::StrAppend(&names, names.empty() ? "" : ", ", Escaped(value->name));
    }
    absl::StrAppendFormat(&classes_, "  subgraph cluster_%d {\n    label=\"%s\"\n", id, names);
    const std::optional<std::pair<Id, Layout>> view = ChosenView(id);
    bool has_view = false;
    int index = 0;
    for (const ENode node : egraph_.Nodes(id)) {
      const bool is_the_view = view && node.op.kind == Kind::kView && node.children[0] == view->first;
      has_view |= is_the_view;
      const bool is_chosen = is_the_view || chosen_.contains({node.op, {node.children.begin(), node.children.end()}});
      DrawNode(id, index++, LabelOf(node), node.children, is_chosen);
    }
    // Only Views of a family's root are e-nodes. The extractor may go straight from any member to any other.
    if (view && !has_view) DrawNode(id, index, LabelOf(view->second), {view->first}, true);
    classes_ += "  }\n";
  }

  // The class that the plan views to make `id`, and the layout.
  std::optional<std::pair<Id, Layout>> ChosenView(Id id) const {
    for (const Plan::Step& step : plan_.steps) {
      if (step.term.kind != Kind::kView || plan_.buffers[step.results[0]].eclass != id) continue;
      const Id from = plan_.buffers[step.operands[0]].eclass;
      return std::pair(egraph_.Find(from == egraph::kNoId ? egraph_.data(id).root : from), step.layout);
    }
    return std::nullopt;
  }

  void DrawNode(Id id, int index, const std::string& label, absl::Span<const Id> children, bool is_chosen) {
    absl::StrAppendFormat(&classes_, "    n%d_%d [label=\"%s\"%s]\n", id, index, label, is_chosen ? kChosenNode : "");
    for (const Id child : children) {
      absl::StrAppendFormat(&edges_, "  n%d_0 -> n%d_%d [ltail=\"%s\"%s]\n", child, id, index,
                            child == id ? "" : absl::StrCat("cluster_", child), is_chosen ? kChosenEdge : "");
    }
  }

  const TensorEGraph& egraph_;
  Origins origins_;
  const Plan& plan_;
  absl::flat_hash_set<std::pair<Term, std::vector<Id>>> chosen_;
  std::string classes_;
  std::string edges_;
};

}  // namespace

absl::StatusOr<std::string> DotOf(const Search& search) {
  const size_t nodes = search.loaded.egraph.node_count();
  if (nodes > kMostENodes) {
    return Invalid("the e-graph has ", nodes, " e-nodes, and --dot draws at most ", kMostENodes, "; try --html");
  }
  return Drawing(search).Draw();
}

}  // namespace untwist::internal
