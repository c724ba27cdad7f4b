#include "core/table/table_writer.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/table/cell_text.h"
#include "core/table/parquet_writer.h"
#include "core/table/value_format.h"
#include "core/util/atomic_file.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kRowsPerTask = 8192;

// Signed numbers and a lone sign are inert.
bool WouldRunAsFormula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text = Trim(text);
  if (text.size() < 2 || !absl::StrContains("=+-@", text[0])) return false;
  const NumberText number = ParseNumberText(text);
  return !number.any() || !(number.unit.empty() || number.unit == "%");
}

// Some rows of CSV.
struct CsvText {
  void AppendText(std::string_view text) {
    // A spreadsheet may split at a semicolon or a tab, which would start a new cell.
    const auto is_special = [](char c) {
      return c == ',' || c == '"' || c == ';' || (c >= '\t' && c <= '\r');
    };
    const bool quote = std::ranges::any_of(text, is_special);
    if (quote) bytes += '"';
    if (WouldRunAsFormula(text)) {
      bytes += '\'';
      if (guarded.empty()) guarded = text;
    }
    if (quote) {
      absl::StrAppend(&bytes, absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
    } else {
      bytes += text;
    }
  }
  void Append(const CsvText& other) {
    bytes += other.bytes;
    if (guarded.empty()) guarded = other.guarded;
  }

  std::string bytes;
  // The first text that got an apostrophe.
  std::string guarded;
};

class CsvWriter final : public TableWriter {
 public:
  // With no file, it writes to standard output.
  CsvWriter(std::unique_ptr<AtomicFile> file, std::vector<OutputColumn> columns)
      : file_(std::move(file)), columns_(std::move(columns)), labels_(columns_.size()) {
    for (size_t c = 0; c < columns_.size(); ++c) {
      header_.AppendText(columns_[c].name);
      header_.bytes += c + 1 < columns_.size() ? ',' : '\n';
      for (const std::string& label : columns_[c].labels)
        labels_[c].emplace_back().AppendText(label);
    }
  }

  absl::Status Write(std::span<const OutputValues> batch) override {
    const size_t rows = RowCount(batch);
    std::vector<CsvText> parts((rows + kRowsPerTask - 1) / kRowsPerTask);
    ParallelFor(parts.size(), [&](size_t part) {
      CsvText text;
      for (size_t row = part * kRowsPerTask; row < std::min(rows, (part + 1) * kRowsPerTask);
           ++row) {
        AppendRow(batch, row, text);
      }
      parts[part] = std::move(text);
    });
    HB_RETURN_IF_ERROR(Put(std::exchange(header_, {})));
    for (const CsvText& part : parts) HB_RETURN_IF_ERROR(Put(part));
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    HB_RETURN_IF_ERROR(Put(std::exchange(header_, {})));
    if (file_) return file_->Commit();
    return std::fflush(stdout) == 0 ? absl::OkStatus() : OutputFailure();
  }

  std::vector<std::string> notices() const override {
    if (guarded_.empty()) return {};
    return {absl::StrCat(
        "put an apostrophe before text that a spreadsheet would run as a formula, such as ",
        Quoted(guarded_), "; Parquet output keeps it as it is")};
  }

 private:
  static absl::Status OutputFailure() {
    return absl::UnavailableError("cannot write to standard output: " +
                                  std::generic_category().message(errno));
  }

  void AppendRow(std::span<const OutputValues> batch, size_t row, CsvText& text) const {
    const size_t start = text.bytes.size();
    for (size_t c = 0; c < batch.size(); ++c) {
      if (c > 0) text.bytes += ',';
      const Column* values = std::get_if<Column>(&batch[c]);
      if (values == nullptr) {
        text.AppendText((*std::get<const TextColumn*>(batch[c]))[row]);
      } else if (const double number = values->number(row); std::isnan(number)) {
        continue;
      } else if (columns_[c].kind == OutputColumn::Kind::kLabel) {
        text.Append(labels_[c][static_cast<size_t>(number)]);
      } else {
        AppendNumber(number, text.bytes);
      }
    }
    // Readers pass over an empty line.
    text.bytes += text.bytes.size() == start ? "\"\"\n" : "\n";
  }

  absl::Status Put(const CsvText& text) {
    if (guarded_.empty()) guarded_ = text.guarded;
    if (file_) return file_->Write(text.bytes);
    if (isatty(STDOUT_FILENO) == 0) return Print(text.bytes);
    return Print(
        absl::StrJoin(absl::StrSplit(text.bytes, '\n'), "\n",
                      [](std::string* out, std::string_view line) { *out += TerminalSafe(line); }));
  }

  static absl::Status Print(std::string_view bytes) {
    const bool written = std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size();
    return written ? absl::OkStatus() : OutputFailure();
  }

  const std::unique_ptr<AtomicFile> file_;
  const std::vector<OutputColumn> columns_;
  std::vector<std::vector<CsvText>> labels_;
  // Held back until the first rows, so that a failure before them prints nothing.
  CsvText header_;
  std::string guarded_;
};

}  // namespace

size_t TableWriter::RowCount(std::span<const OutputValues> batch) {
  const Column* values = std::get_if<Column>(&batch[0]);
  return values != nullptr ? values->size() : std::get<const TextColumn*>(batch[0])->size();
}

absl::StatusOr<std::unique_ptr<TableWriter>> TableWriter::Open(const std::string& path,
                                                               std::vector<OutputColumn> columns) {
  if (path.empty() || path == "-") return std::make_unique<CsvWriter>(nullptr, std::move(columns));
  for (const std::string_view extension :
       {".xlsx", ".xls", ".gz", ".zst", ".json", ".arrow", ".feather", ".tsv"}) {
    if (absl::EndsWithIgnoreCase(path, extension)) {
      return BadInput(path, ": cannot write ", extension, " files; name a .csv or .parquet file");
    }
  }
  HB_ASSIGN_OR_RETURN(std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  if (absl::EndsWithIgnoreCase(path, ".parquet"))
    return OpenParquetWriter(std::move(file), std::move(columns));
  return std::make_unique<CsvWriter>(std::move(file), std::move(columns));
}

}  // namespace hornbeam
