#include "core/tree/tree_index.h"

#include <functional>

#include "core/tree/conditions.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "tests/core/tree/random_growth.h"

namespace hornbeam {
namespace {

template <typename Message>
Message Parse(std::string_view text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

TEST(ValidateTree, RefusesEachKindOfDamage) {
  const auto schema = Parse<v1::Schema>(R"(
      features { type: COLUMN_TYPE_NUMBER }
      features { type: COLUMN_TYPE_CATEGORY levels: ["a", "b", "c"] }
      target { type: COLUMN_TYPE_CATEGORY levels: ["no", "yes"] })");
  const auto sound = Parse<v1::Tree>(R"(
      children: [2, 0, 2, 0, 0] column: [0, 1] larger_child: [1, 0] missing_child: [0, 2]
      threshold: 1.5 level_count: [1, 2] levels: [0, 1, 2] rows: [1, 3, 1]
      class_count: [1, 2, 1] classes: [0, 0, 1, 1] weight: [1, 2, 1, 1] weight_unit: 1)");
  ASSERT_EQ(ValidateTree(schema, sound), absl::OkStatus());
  const std::vector<std::function<void(v1::Tree&)>> damages = {
      [](v1::Tree& tree) { tree.Clear(); },
      [](v1::Tree& tree) { tree.add_children(0); },
      [](v1::Tree& tree) { tree.set_children(0, 0); },
      [](v1::Tree& tree) { tree.set_children(0, 4'000'000'000); },
      [](v1::Tree& tree) { tree.set_column(0, 2); },
      [](v1::Tree& tree) { tree.set_column(0, 1); },
      [](v1::Tree& tree) { tree.set_larger_child(0, 2); },
      [](v1::Tree& tree) { tree.set_missing_child(0, 3); },
      [](v1::Tree& tree) { tree.set_threshold(0, NAN); },
      [](v1::Tree& tree) { tree.add_integer_threshold(1); },
      [](v1::Tree& tree) { tree.set_level_count(1, 4'000'000'000); },
      [](v1::Tree& tree) { tree.set_levels(2, 3); },
      [](v1::Tree& tree) { tree.set_levels(0, 1); },
      [](v1::Tree& tree) { tree.add_rows(1); },
      [](v1::Tree& tree) { tree.set_class_count(2, 2); },
      [](v1::Tree& tree) { tree.set_classes(0, 2); },
      [](v1::Tree& tree) { tree.set_classes(2, 0); },
      [](v1::Tree& tree) { tree.set_weight(0, 0); },
      [](v1::Tree& tree) { tree.set_weight(0, ~uint64_t{0}); },
      [](v1::Tree& tree) { tree.set_weight_unit(0); },
      [](v1::Tree& tree) { tree.add_mean(1); },
  };
  for (size_t i = 0; i < damages.size(); ++i) {
    v1::Tree tree = sound;
    damages[i](tree);
    EXPECT_EQ(ValidateTree(schema, tree).code(), absl::StatusCode::kInvalidArgument) << i;
  }
}

bool Passes(const v1::Schema& schema, const Condition& condition, const Column& values,
            size_t row) {
  if (values.missing(row)) return condition.passes_missing;
  const v1::ColumnType type = schema.features(condition.column).type();
  if (type == v1::COLUMN_TYPE_CATEGORY) {
    return (std::ranges::count(condition.levels, values.integer(row)) == 0) == condition.excludes;
  }
  const Condition::Bound value = type == v1::COLUMN_TYPE_NUMBER
                                     ? Condition::Bound(values.number(row))
                                     : Condition::Bound(values.integer(row));
  return (!condition.above || value > *condition.above) &&
         (!condition.at_most || value <= *condition.at_most);
}

TEST(Rules, EachRowMeetsTheMergedRuleOfItsLeafAndNoOther) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const RandomGrowth growth(seed);
    const v1::Tree stored = growth.Grow().tree();
    const TreeIndex tree(growth.schema(), stored);
    const std::vector<uint32_t> leaves = tree.LeavesOf(growth.features(), growth.table->rows());
    uint32_t rules = 0;
    ForEachRule(tree, tree.height(), [&](uint32_t leaf, std::span<const Condition> conditions) {
      ++rules;
      ASSERT_LE(conditions.size(), growth.features().size());
      for (size_t row = 0; row < leaves.size(); ++row) {
        const bool meets = std::ranges::all_of(conditions, [&](const Condition& condition) {
          return Passes(growth.schema(), condition, growth.features()[condition.column], row);
        });
        ASSERT_EQ(meets, leaves[row] == leaf);
      }
    });
    EXPECT_EQ(rules, tree.leaf_count());
  }
}

}  // namespace
}  // namespace hornbeam
