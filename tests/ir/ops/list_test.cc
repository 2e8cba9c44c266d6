#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/ops/schema_rows.h"
#include "ir/ops/table.h"

namespace untwist::internal {
namespace {

std::string AbilitiesOf(const Op& op) {
  if (IsVendors(op)) return op.evaluate != nullptr ? "Vendor's: `verify` runs it" : "Vendor's: shapes only";
  if (op.rearrange != nullptr) return "They are layouts themselves";
  if (op.describe != nullptr)
    return op.evaluate != nullptr ? "Layouts move through; evaluated" : "Layouts move through";
  return op.evaluate != nullptr ? "Evaluated" : "Shapes only";
}

TEST(OperatorList, IsThatOfTheTable) {
  std::map<std::string, std::set<std::string>> groups;
  for (const Op* op : AllOps())
    groups[AbilitiesOf(*op)].insert(
        std::string(absl::StripPrefix(absl::StripPrefix(op->name, "com.microsoft."), "onnxruntime.")));
  std::string table = "| What untwist does | Operators |\n| --- | --- |\n";
  for (const auto& [abilities, names] : groups) {
    absl::StrAppend(&table, "| ", abilities, " | ", absl::StrJoin(names, ", "), " |\n");
  }
  std::stringstream page;
  page << std::ifstream(UNTWIST_EXAMPLES "/../docs/operators.md").rdbuf();
  EXPECT_TRUE(page.str().ends_with(table)) << "docs/operators.md must end with:\n\n" << table;
}

TEST(OperatorList, LacksOnlyControlFlowAndContainers) {
  std::set<std::string> lacking;
  for (const SchemaRow& row : StandardSchemaRows()) {
    for (const absl::string_view name : absl::StrSplit(row.ops, ' ')) lacking.emplace(name);
  }
  for (const Op* op : AllOps()) lacking.erase(op->name);
  EXPECT_EQ(absl::StrJoin(lacking, " "),
            "ConcatFromSequence If Loop Optional OptionalGetElement OptionalHasElement Scan SequenceAt "
            "SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap SplitToSequence");
}

}  // namespace
}  // namespace untwist::internal
