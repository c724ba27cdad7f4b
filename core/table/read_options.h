// Where a table comes from, how to read it, and what its columns are for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hornbeam {

// CSV, Parquet or Arrow IPC. The content tells the format and any compression; names do not.
struct DataSource {
  // A file, a folder of parts, a glob, or "-" for standard input.
  static DataSource Path(std::string path) { return {.name = std::move(path)}; }
  // `bytes` must outlive whatever is read from them. Messages call them `name`.
  static DataSource Bytes(std::string name, std::string_view bytes) {
    return {.name = std::move(name), .bytes = bytes};
  }

  std::string name;
  std::optional<std::string_view> bytes;
};

// Which of the first two numbers in 01/02/2024 is the day.
enum class DateOrder { kDetect, kDayFirst, kMonthFirst };

// What is left unset is worked out from the file; where the file leaves it open, reading stops with
// a message that names the flag.
struct ReadOptions {
  // The first row is data, and the columns are c1, c2, ...
  bool no_header = false;
  // The first row holds the column names, even if it looks like data.
  bool header = false;
  char delimiter = '\0';
  // A name that iconv knows. Empty means UTF-8.
  std::string encoding;
  // Lines to pass over at the top of each file.
  int skip_lines = 0;
  // '.' or ','.
  char decimal_mark = '\0';
  DateOrder date_order = DateOrder::kDetect;
  // More spellings of a missing value.
  std::vector<std::string> missing;
};

enum class LearningTask { kDetect, kClassification, kRegression };

// A name matches a column exactly or, failing that, in any letter case.
struct ColumnRoles {
  std::string target;
  LearningTask task = LearningTask::kDetect;
  std::vector<std::string> drop;
  // These two also keep a column that would be left out.
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;
  std::string weight;
};

struct TrainingReadOptions {
  ReadOptions read;
  ColumnRoles roles;
  // Its rows follow the table's own; see v1::TableInfo::validation_rows.
  std::optional<DataSource> validation;
  // Once the columns read so far hold this many bytes, the rest go to an unlinked temporary file,
  // and TableSource::Read fetches them from there. Set it to stream a table in bounded memory.
  std::optional<int64_t> spill_after_bytes;
};

}  // namespace hornbeam
