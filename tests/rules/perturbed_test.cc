// Each rule's example, changed in one way at a time. Whether or not the rule still fires, nothing may go wrong.
#include <gtest/gtest.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "ir/infer.h"
#include "tests/rules/equalities.h"
#include "tests/rules/examples.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

class Perturbed : public testing::TestWithParam<Example> {
 protected:
  // `changed` takes the inputs of the example, and gives its results.
  void ExpectAsTheExample(const Model& changed) const {
    ExpectEqualClasses(changed);
    ExpectSameValues(example_, Optimize(changed).value().model);
  }

  const Model example_ = ParseModel(GetParam().text);
};

Declaration DeclarationOf(const std::string& name, DataType type, const Ints& dims) {
  Declaration declaration = {name, type, std::vector<DeclaredDim>()};
  for (const int64_t size : dims) declaration.shape->push_back({size});
  return declaration;
}

// Many a change leaves a graph that cannot run.
void CheckIfItRuns(const Model& model) {
  if (!Infer(model).ok()) return;
  EXPECT_TRUE(Optimize(model).ok());
  if (!RunModel(model, RandomFeeds(model.graph, 2)).ok()) return;
  ExpectEqualClasses(model);
  OptimizeChecked(model);
}

TEST_P(Perturbed, ByAnUnknownRank) {
  for (size_t input = 0; input < example_.graph.inputs.size(); ++input) {
    Model model = example_;
    model.graph.inputs[input].shape.reset();
    ExpectAsTheExample(model);
  }
}

TEST_P(Perturbed, ByAnotherSize) {
  for (size_t input = 0; input < example_.graph.inputs.size(); ++input) {
    for (size_t axis = 0; axis < example_.graph.inputs[input].shape->size(); ++axis) {
      SCOPED_TRACE(absl::StrCat("input ", input, ", axis ", axis));
      Model model = example_;
      auto& size = (*model.graph.inputs[input].shape)[axis].size;
      size = std::string("N");
      ExpectAsTheExample(model);
      for (const int64_t small : {0, 1}) {
        size = small;
        CheckIfItRuns(model);
      }
    }
  }
}

TEST_P(Perturbed, ByAConstantThatIsAnInput) {
  for (size_t index = 0; index < example_.graph.constants.size(); ++index) {
    Model model = example_;
    const Constant& constant = example_.graph.constants[index];
    SCOPED_TRACE(constant.name);
    model.graph.inputs.push_back(DeclarationOf(constant.name, constant.tensor.type(), constant.tensor.dims()));
    model.graph.constants.erase(model.graph.constants.begin() + static_cast<int64_t>(index));
    Feeds feeds = RandomFeeds(example_.graph, 0);
    const Tensors want = RunModel(example_, feeds).value();
    feeds[constant.name] = constant.tensor;
    const Tensors got = RunModel(Optimize(model).value().model, feeds).value();
    for (size_t i = 0; i < want.size(); ++i) ExpectClose(want[i], got.at(i));
  }
}

// Such an operator may compute anything.
TEST_P(Perturbed, ByAnOperatorOfTheSameNameInAnotherDomain) {
  Model declared = example_;
  const Inference inference = Infer(example_).value();
  for (const Node& node : example_.graph.nodes) {
    for (const std::string& name : node.outputs) {
      const Value& value = inference.values.at(name);
      Declaration& declaration = declared.graph.value_info.emplace_back(DeclarationOf(name, value.type, {}));
      for (const Dim& size : *value.shape)
        declaration.shape->push_back(size.is_constant() ? DeclaredDim{size.constant()} : DeclaredDim{});
    }
  }
  for (Declaration& output : declared.graph.outputs) {
    output = *std::ranges::find(declared.graph.value_info, output.name, &Declaration::name);
  }
  for (size_t index = 0; index < example_.graph.nodes.size(); ++index) {
    // These match a part of their examples.
    const absl::string_view rule = GetParam().rule;
    if (IsAmong(rule, "compose-views|dilate-conv") && index > 1) break;
    if (IsAmong(rule, "fold-constants|drop-unread-results") && index > 0) break;
    Model model = declared;
    model.graph.nodes[index].domain = "vendor";
    EXPECT_EQ(Matches(rule, model), 0) << PrintNodes(model.graph);
  }
}

INSTANTIATE_TEST_SUITE_P(Rules, Perturbed, testing::ValuesIn(kExamples));

}  // namespace
}  // namespace untwist::internal
