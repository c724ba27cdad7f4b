// What the command line cannot reach: bytes in memory, spilling and rows given as cells.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "core/table/batch_reader.h"
#include "core/table/training_reader.h"
#include "core/table/value_format.h"
#include "core/util/random.h"

namespace hornbeam {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::shared_ptr<const TableSource> ReadTable(std::string_view csv,
                                             std::optional<int64_t> spill_after_bytes = {}) {
  const auto data =
      ReadTrainingData(DataSource::Bytes("csv", csv),
                       {.roles = {.target = "y"}, .spill_after_bytes = spill_after_bytes});
  EXPECT_TRUE(data.ok()) << data.status();
  return data.value().table;
}

std::vector<std::string> Texts(const v1::ColumnSpec& spec, const Column& column) {
  std::vector<std::string> texts(column.size());
  for (size_t row = 0; row < texts.size(); ++row) texts[row] = FormatValue(spec, column, row);
  return texts;
}

TEST(TrainingReader, KeepsEveryValueInMemoryOrOnDisk) {
  // Several blocks, whose numbers need ever wider storage.
  Random random(1);
  std::string csv = "n,kind,at,y\n";
  std::vector<std::vector<std::string>> expected(3);
  for (int row = 0; row < 120'000; ++row) {
    const double number =
        static_cast<double>(random.Below(row < 50'000 ? 200 : 1 << 30)) + (row > 100'000 ? 0.5 : 0);
    const std::string cells[] = {row % 97 == 0 ? "" : FormatNumber(number),
                                 absl::StrCat("k", random.Below(1 + row / 100)),
                                 FormatTimestamp(row * int64_t{1000} + (row > 110'000), 1000)};
    const bool has_target = row % 1001 != 0;
    absl::StrAppend(&csv, cells[0], ",", cells[1], ",", cells[2], ",",
                    has_target ? row % 2 ? "a" : "b" : "", "\n");
    for (int c = 0; has_target && c < 3; ++c)
      expected[c].push_back(cells[c].empty() ? "missing" : cells[c]);
  }
  for (const std::optional<int64_t> budget : {std::optional<int64_t>(), {0}, {500'000}}) {
    const std::shared_ptr<const TableSource> table = ReadTable(csv, budget);
    ASSERT_EQ(table->feature_count(), 3);
    ASSERT_EQ(table->rows(), expected[0].size());
    for (int c = 0; c < 3; ++c) {
      const v1::ColumnSpec& spec = table->schema().features(c);
      EXPECT_TRUE(Texts(spec, *table->ReadAll(c)) == expected[c]) << c;
      const auto begin = static_cast<int64_t>(random.Below(60'000));
      EXPECT_TRUE(std::ranges::equal(Texts(spec, *table->Read(c, begin, begin + 50'000)),
                                     std::span(expected[c]).subspan(begin, 50'000)));
      EXPECT_EQ(table->Read(c, table->rows(), table->rows())->size(), 0);
    }
  }
}

TEST(TrainingReader, UsesTheNarrowestStorage) {
  const auto table = ReadTable("a,b,c,d,e,y\n255,-1,70000,0.5,0.1,p\n0.0,1,1,1,1,q\n");
  std::vector<size_t> widths(table->feature_count());
  for (int c = 0; c < table->feature_count(); ++c) widths[c] = table->ReadAll(c)->bytes() / 2;
  EXPECT_THAT(widths, ElementsAre(1, 2, 4, 4, 8));
}

class RowEncoderTest : public testing::Test {
 protected:
  const v1::Schema schema_ = ReadTable(
                                 "n,big,code,flag,day,y\n1.5,9007199254740993,007,True,2024-01-01,"
                                 "a\n2,1,120,False,2024-01-02,b\n")
                                 ->schema();
  const RowEncoder encoder_{schema_};
};

TEST_F(RowEncoderTest, GivesWhatAFileWould) {
  const std::vector<NamedCell> rows[] = {{{"n", 0.1},
                                          {"big", int64_t{9007199254740993}},
                                          {"code", 7.0},
                                          {"flag", true},
                                          {"day", "2 Jan 2024"}},
                                         {{"DAY", {}},
                                          {"flag", int64_t{0}},
                                          {"code", " new "},
                                          {"big", 1.5},
                                          {"N", "NA"},
                                          {"extra", 1.0}}};
  const absl::StatusOr<Batch> cells = encoder_.Encode(rows);
  ASSERT_TRUE(cells.ok()) << cells.status();
  const auto reader = BatchReader::Open(
      DataSource::Bytes(
          "csv", "n,big,code,flag,day\n0.1,9007199254740993,007,true,2024-01-02\n,2,new,false,\n"),
      schema_, {});
  ASSERT_TRUE(reader.ok()) << reader.status();
  const Batch file = (*reader)->Next().value().value();
  for (int f = 0; f < schema_.features_size(); ++f) {
    EXPECT_EQ(Texts(schema_.features(f), cells->features[f]),
              Texts(schema_.features(f), file.features[f]));
  }
  EXPECT_THAT(Texts(schema_.features(2), cells->features[2]), ElementsAre("007", "unseen"));
  EXPECT_THAT(cells->unseen[2], ElementsAre("new"));
  EXPECT_EQ(cells->unseen, file.unseen);
}

TEST_F(RowEncoderTest, NamesTheCellAtFault) {
  std::vector<NamedCell> row = {{"n", 1.0}, {"big", 1.0}, {"code", {}}, {"flag", {}}};
  const auto error = [&] { return std::string(encoder_.Encode({&row, 1}).status().message()); };
  EXPECT_THAT(error(), HasSubstr("no column \"day\""));
  row.push_back({"day", "01/02/2024"});
  EXPECT_THAT(error(), HasSubstr("row 1, column \"day\": \"01/02/2024\" can be read in two ways"));
  row[0].value = "many";
  EXPECT_THAT(error(), HasSubstr("\"many\" is not a number"));
}

}  // namespace
}  // namespace hornbeam
