#include "core/table/batch_reader.h"

#include <cmath>
#include <deque>
#include <utility>

#include "absl/strings/match.h"
#include "core/table/block_source.h"
#include "core/table/cell_encoder.h"
#include "core/table/column_names.h"
#include "core/table/column_survey.h"
#include "core/table/value_format.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

constexpr size_t kMostNotices = 10;

// One of the file's columns that the model reads.
struct Input {
  CellEncoder encoder;
  // Its place among the requests.
  size_t request = 0;
  // Summed over the batches so far, with the first unseen category alone.
  CellFindings findings;
  bool has_bare_numbers = false;
};

class FileBatchReader final : public BatchReader {
 public:
  FileBatchReader(const DataSource& source, v1::Schema schema, BatchOptions options)
      : name_(SourceName(source)), schema_(std::move(schema)), options_(std::move(options)) {}

  absl::Status Open(const DataSource& source) {
    SourceOptions options = {.read = options_.read, .known = &schema_};
    for (const std::string& name : options_.keep) options.Expect(name);
    for (const v1::ColumnSpec& spec : schema_.features()) options.Expect(spec.name());
    if (options_.with_target) options.Expect(schema_.target().name());
    HB_ASSIGN_OR_RETURN(source_, BlockSource::Open(source, std::move(options)));
    HB_RETURN_IF_ERROR(MatchColumns());
    HB_ASSIGN_OR_RETURN(cursor_, source_->Start());
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<Batch>> Next() override {
    if (ready_.empty()) HB_RETURN_IF_ERROR(WithContext(ReadBatches(), name_));
    if (ready_.empty()) return std::nullopt;
    Batch batch = std::move(ready_.front());
    ready_.pop_front();
    return batch;
  }

  std::vector<std::string> notices() const override {
    std::vector<std::string> notices;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const CellFindings& found = inputs_[i].findings;
      const std::string column = "column " + Quoted(inputs_[i].encoder.spec().name());
      if (found.unseen_cells > 0 && i < feature_count_) {
        notices.push_back(absl::StrCat(column, " has ", Count(found.unseen_cells, "cell"),
                                       " with a category that training never saw, such as ",
                                       Quoted(found.unseen[0])));
      }
      if (found.word_cells > 0) {
        notices.push_back(absl::StrCat(column, " has ", Count(found.word_cells, "cell"),
                                       " of text, such as ", Quoted(found.first_word),
                                       ", read as missing"));
      }
      if (const std::string& unit = inputs_[i].encoder.spec().unit();
          inputs_[i].has_bare_numbers && ChangesScale(unit)) {
        notices.push_back(absl::StrCat(column, " was in ", Quoted(unit),
                                       " in training, so a bare 12 is read as 12", unit,
                                       "; rescale it if that is wrong"));
      }
      if (!found.unit.empty()) {
        notices.push_back(absl::StrCat(column, " is in ", Quoted(found.unit),
                                       ", and the training data is taken to have been too"));
      }
    }
    if (notices.size() > kMostNotices) {
      const auto more = static_cast<int64_t>(notices.size() - kMostNotices);
      notices.resize(kMostNotices);
      notices.push_back(absl::StrCat("there are ", Count(more, "more notice"), " like these"));
    }
    const std::vector<std::string> about_file = cursor_->notices();
    notices.insert(notices.begin(), about_file.begin(), about_file.end());
    return notices;
  }

 private:
  absl::Status MatchColumns() {
    const ColumnNames names(source_->header());
    std::vector<const v1::ColumnSpec*> specs;
    for (const v1::ColumnSpec& spec : schema_.features()) specs.push_back(&spec);
    if (options_.optional_feature && !names.Matches(options_.optional_feature->name()).empty()) {
      specs.push_back(&*options_.optional_feature);
    }
    feature_count_ = specs.size();
    if (options_.with_target) specs.push_back(&schema_.target());

    absl::flat_hash_map<int, size_t> request_of_column;
    for (const v1::ColumnSpec* spec : specs) {
      HB_ASSIGN_OR_RETURN(const int column, names.Find(spec->name()));
      if (const auto [other, added] = request_of_column.emplace(column, requests_.size()); !added) {
        return BadInput("the model needs both ", Quoted(specs[other->second]->name()), " and ",
                        Quoted(spec->name()), ", and only one column has such a name");
      }
      inputs_.push_back({CellEncoder(*spec, options_.read.missing), requests_.size()});
      requests_.push_back({column, inputs_.back().encoder.form()});
    }
    for (const std::string& name : options_.keep) {
      const absl::StatusOr<int> column = names.Find(name);
      if (!column.ok()) return WithContext(column.status(), "--keep");
      const auto [entry, added] = request_of_column.emplace(*column, requests_.size());
      if (added) requests_.push_back({*column});
      requests_[entry->second].form = PieceForm::kText;
      kept_requests_.push_back(entry->second);
    }
    return absl::OkStatus();
  }

  absl::Status ReadBatches() {
    HB_ASSIGN_OR_RETURN(const std::vector<BlockPieces> wave, ReadWave(*cursor_, requests_));
    std::vector<Batch> batches(wave.size());
    for (size_t b = 0; b < wave.size(); ++b) {
      batches[b] = {.first_row = rows_read_,
                    .rows = wave[b].rows,
                    .features = std::vector<Column>(feature_count_)};
      batches[b].unseen.resize(feature_count_);
      rows_read_ += static_cast<int64_t>(wave[b].rows);
      for (const size_t request : kept_requests_)
        batches[b].kept.push_back(ToTextColumn(wave[b].pieces[request]));
    }
    HB_RETURN_IF_ERROR(ParallelForStatus(inputs_.size(), [&](size_t i) {
      for (size_t b = 0; b < wave.size(); ++b)
        HB_RETURN_IF_ERROR(Encode(i, wave[b].pieces[inputs_[i].request], batches[b]));
      return absl::OkStatus();
    }));
    std::ranges::move(batches, std::back_inserter(ready_));
    return absl::OkStatus();
  }

  bool HoldsDates(size_t input) const {
    return inputs_[input].encoder.spec().type() == v1::COLUMN_TYPE_TIMESTAMP;
  }

  absl::Status Encode(size_t index, const Piece& piece, Batch& batch) {
    Input& input = inputs_[index];
    const CellContext context = {
        .convention = HoldsDates(index) ? DeclaredDayMonthOrder(options_.read)
                                        : DeclaredDecimalMark(options_.read),
        .decide = [&](std::string_view cell) { return Decide(index, cell); },
        .row_number = [&](size_t row) { return batch.first_row + static_cast<int64_t>(row) + 1; }};
    input.has_bare_numbers |= piece.kind == Piece::Kind::kNumbers;
    CellFindings& found = input.findings;
    std::vector<std::string> first_unseen = std::exchange(found.unseen, {});
    const bool is_target = index == feature_count_;
    HB_ASSIGN_OR_RETURN((is_target ? batch.target : batch.features[index]),
                        input.encoder.Encode(piece, context, found));
    if (first_unseen.empty() && !found.unseen.empty()) first_unseen = {found.unseen[0]};
    (is_target ? batch.unseen_labels : batch.unseen[index]) =
        std::exchange(found.unseen, std::move(first_unseen));
    return absl::OkStatus();
  }

  // A cell with two readings is decided as in training, by its whole column. That takes a pass of
  // its own, which files without such cells never pay for.
  absl::StatusOr<Convention> Decide(size_t input, std::string_view cell) {
    const SourceHeader& header = source_->header();
    const bool has_point = !HoldsDates(input) && !absl::StrContains(cell, ',');
    if (has_point && header.decimal_hint == kDecimalPoint) return kDecimalPoint;
    surveyed_.Call([&] { survey_status_ = SurveyFile(); });
    HB_RETURN_IF_ERROR(survey_status_);
    const ColumnSurvey& survey = surveys_[input];
    const auto convention = HoldsDates(input) ? survey.DayMonthOrder(options_.read)
                                              : survey.DecimalMark(options_.read, header);
    if (!convention.ok())
      return BadInput("can be read in two ways: ", convention.status().message());
    const auto& [point, comma] = survey.decimal_mark.proof;
    if (has_point && !point && !comma && !header.decimal_hint && FitsAsThousands(input)) {
      return BadInput(
          "is far below the training data unless its point separates thousands; pass --decimal "
          "comma if it does, or --decimal point");
    }
    return convention->value_or(0);
  }

  // Whether the model's numbers are nearer in size to the column's with the points left out. One
  // small cell among larger ones shows nothing.
  bool FitsAsThousands(size_t input) const {
    const double typical =
        input < options_.typical_sizes.size() ? options_.typical_sizes[input] : 0;
    return typical > std::sqrt(1000.0) * surveys_[input].SizeOfOpenPoints();
  }

  absl::Status SurveyFile() {
    surveys_.assign(inputs_.size(), ColumnSurvey(missing_, /*count_typed=*/false));
    HB_ASSIGN_OR_RETURN(const std::unique_ptr<BlockCursor> cursor, source_->Start());
    for (int64_t rows = 0;;) {
      HB_ASSIGN_OR_RETURN(const std::vector<BlockPieces> wave, ReadWave(*cursor, requests_));
      if (wave.empty()) return absl::OkStatus();
      for (const BlockPieces& block : wave) {
        ParallelFor(inputs_.size(), [&](size_t i) {
          if (inputs_[i].encoder.spec().type() == v1::COLUMN_TYPE_CATEGORY) return;
          surveys_[i].Add(block.pieces[inputs_[i].request],
                          [&](size_t row) { return rows + static_cast<int64_t>(row) + 1; });
        });
        rows += static_cast<int64_t>(block.rows);
      }
    }
  }

  const std::string name_;
  const v1::Schema schema_;
  const BatchOptions options_;
  const MissingSpellings missing_{options_.read.missing};
  std::unique_ptr<BlockSource> source_;
  std::unique_ptr<BlockCursor> cursor_;
  std::vector<ColumnRequest> requests_;
  // The features, then any target.
  std::vector<Input> inputs_;
  size_t feature_count_ = 0;
  std::vector<size_t> kept_requests_;

  std::deque<Batch> ready_;
  int64_t rows_read_ = 0;

  SharedOnce surveyed_;
  absl::Status survey_status_;
  std::vector<ColumnSurvey> surveys_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<BatchReader>> BatchReader::Open(const DataSource& source,
                                                               const v1::Schema& schema,
                                                               const BatchOptions& options) {
  auto reader = std::make_unique<FileBatchReader>(source, schema, options);
  HB_RETURN_IF_ERROR(WithContext(reader->Open(source), SourceName(source)));
  return reader;
}

}  // namespace hornbeam
