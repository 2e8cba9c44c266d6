#include "frontend/formats/cost_file.h"

#include "tests/frontend/formats_fixture.h"

namespace untwist::internal {
namespace {

using CostFileTest = FormatsTest;

TEST_F(CostFileTest, ChangesOnlyWhatItNames) {
  const absl::StatusOr<CostModel> model = FindCostModel(Put("c.json",
                                                            "\xef\xbb\xbf// A comment.\r\n"
                                                            R"({
      "prices": {"node": 7}, "base": "bytes", "version": 1, "sizes": {"seq": 128.0},
      "operators": {"Gather": {"written_byte": 0.5}, "com.example.Op": {"node": 3}}})"));
  ASSERT_EQ(model.status(), absl::OkStatus());
  const CostModel base = *FindCostModel("bytes");
  for (const auto& [name, price] : CostModel::kPrices) {
    EXPECT_EQ(*model.*price, price == &CostModel::node ? 7 : base.*price) << name;
  }
  EXPECT_EQ(model->surcharges.at("Gather").written_byte, 0.5);
  EXPECT_EQ(model->surcharges.at("Gather").node, 0);
  EXPECT_EQ(model->surcharges.at("com.example.Op").node, 3);
  EXPECT_EQ(model->sizes.at("seq"), 128);
}

TEST_F(CostFileTest, ReadsTheExample) {
  EXPECT_EQ(FindCostModel(UNTWIST_EXAMPLES "/costs/npu.json").status(), absl::OkStatus());
}

TEST_F(CostFileTest, NamesTheFileThePlaceAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "the file is empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {R"({"version": 1, "prices": {)", "line 1, column 26: this is not valid JSON"},
      {"{}", R"(key "version" is missing)"},
      {R"({"version": 2, "new": 1})", "format version 2 needs a newer untwist"},
      {R"({"version": null})", R"("version")"},
      {R"({"version": 1, "price": {}})", R"(unknown key "price")"},
      {R"({"version": 1, "base": "gpu"})", R"("base": expected "cpu" or "bytes")"},
      {R"({"version": 1, "prices": {"nodes": 1}})", R"("prices": unknown key "nodes")"},
      {R"({"version": 1, "prices": {"node": -1}})", "expected a price from 0"},
      {R"({"version": 1, "prices": {"node": "nan"}})", "expected a price from 0"},
      {R"({"version": 1, "operators": {"gather": {}}})", R"(ONNX spells this operator "Gather")"},
      {R"({"version": 1, "operators": {"Gahter": {}}})", R"("Gahter": ONNX has no such operator)"},
      {R"({"version": 1, "operators": {"Gather": {"nod": 1}}})", R"("Gather": unknown key "nod")"},
      {R"({"version": 1, "sizes": {"n": 0}})", "expected a size of 1 or more"},
      {R"({"version": 1, "sizes": [["n", 1], ["n", 2]]})", R"(key "n" is given twice)"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(std::string(FindCostModel(Put("c.json", text)).status().message()),
                testing::AllOf(testing::StartsWith(Path("c.json") + ": "), testing::HasSubstr(cause)));
  }
  EXPECT_THAT(std::string(FindCostModel("gpu").status().message()), testing::HasSubstr("takes cpu, bytes or a file"));
}

}  // namespace
}  // namespace untwist::internal
