// Reads rows for a trained model: columns are matched to its schema by name, and each cell means
// what it would have meant in training, however this file types it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/column.h"
#include "core/table/read_options.h"
#include "core/table/text_column.h"
#include "hornbeam/v1/table.pb.h"

namespace hornbeam {

struct Batch {
  // How many rows came before this batch.
  int64_t first_row = 0;
  size_t rows = 0;
  // In the schema's order.
  std::vector<Column> features;
  // For each feature, this batch's categories that training never saw: code levels_size() + i
  // stands for unseen[feature][i].
  std::vector<std::vector<std::string>> unseen;
  // Read only if asked for. Unlike a training table's, it may be missing or unseen.
  Column target;
  std::vector<std::string> unseen_labels;
  // BatchOptions::keep, as the file spelled them.
  std::vector<TextColumn> kept;
};

struct BatchOptions {
  ReadOptions read;
  bool with_target = false;
  std::vector<std::string> keep;
  // Read as one more feature after the schema's, if the data has it.
  std::optional<v1::ColumnSpec> optional_feature;
  // The model's TypicalSizes. Where they suggest that 1.234 is a thousand and more, and nothing in
  // the file settles that, it is refused.
  std::vector<double> typical_sizes;
};

// Streams a table in bounded memory, in the file's order. Batches are never empty.
class BatchReader {
 public:
  // Fails, naming the column, if the data lacks one that is needed. `schema` is copied.
  static absl::StatusOr<std::unique_ptr<BatchReader>> Open(const DataSource& source,
                                                           const v1::Schema& schema,
                                                           const BatchOptions& options);
  virtual ~BatchReader() = default;

  // Nothing after the last batch.
  virtual absl::StatusOr<std::optional<Batch>> Next() = 0;
  // Lines for the user, complete after the last batch. Print them through TerminalSafe.
  virtual std::vector<std::string> notices() const = 0;
};

// Null, text, a number, a whole number or a boolean.
using Cell = std::variant<std::monostate, std::string_view, double, int64_t, bool>;

struct NamedCell {
  std::string_view column;
  Cell value;
};

// Encodes a few rows at a time, in microseconds. Make one for each model and keep it. Thread-safe.
class RowEncoder {
 public:
  // `schema` is copied.
  explicit RowEncoder(const v1::Schema& schema);
  ~RowEncoder();

  // Each row names every feature, in any order; a null stands for a missing value, and other
  // columns are ignored. Fills the batch's `rows`, `features` and `unseen`.
  absl::StatusOr<Batch> Encode(std::span<const std::vector<NamedCell>> rows) const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace hornbeam
