#include "coordinator/prediction.h"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "coordinator/table_upload.h"
#include "core/model/model_file.h"
#include "core/model/predictor.h"
#include "core/model/scores.h"
#include "core/model/typical_sizes.h"
#include "core/table/batch_reader.h"
#include "core/table/value_format.h"
#include "core/util/status.h"
#include "rpc/event_log.h"
#include "rpc/wire.h"

namespace hornbeam {
namespace {

constexpr size_t kMaxLoadedModels = 8;
// Rows are predicted in steps of about this many numbers, however many classes there are.
constexpr size_t kNumbersPerStep = 1 << 20;

absl::StatusOr<std::vector<NamedCell>> ToCells(const google::protobuf::Struct& row) {
  std::vector<NamedCell> cells;
  cells.reserve(row.fields().size());
  for (const auto& [name, value] : row.fields()) {
    Cell& cell = cells.emplace_back(NamedCell{.column = name}).value;
    if (value.has_string_value()) cell = std::string_view(value.string_value());
    if (value.has_number_value()) cell = value.number_value();
    if (value.has_bool_value()) cell = value.bool_value();
    if (value.has_list_value() || value.has_struct_value()) {
      return BadInput("column ", Quoted(name), ": a cell cannot be a list or an object");
    }
  }
  return cells;
}

// A response as it is filled in.
struct Answer {
  const v1::PredictRequest& request;
  v1::PredictResponse& response;
  int64_t rows = 0;
  // An upper bound on its encoded size.
  size_t bytes = 0;
};

}  // namespace

class LoadedModels::Loaded {
 public:
  explicit Loaded(const v1::Model& model)
      : schema_(model.schema()),
        has_scores_(model.network().perceptron()),
        typical_sizes_(TypicalSizes(model)),
        encoder_(schema_),
        predictor_(model) {}

  absl::Status Predict(Answer& answer) const {
    const v1::PredictRequest& request = answer.request;
    if (request.rows().empty() == request.data().empty())
      return BadInput("give either rows or data");
    if (predictor_.classes() == 0 && request.probabilities()) {
      return BadInput("a regression model has no probabilities");
    }
    if (request.scores() && !has_scores_) return BadInput("only a perceptron has scores");
    if (request.probabilities() || request.scores() || request.class_indices()) {
      *answer.response.mutable_classes() = schema_.target().levels();
    }
    return request.data().empty() ? PredictRows(answer) : PredictFile(answer);
  }

 private:
  absl::Status PredictRows(Answer& answer) const {
    std::vector<std::vector<NamedCell>> rows;
    for (const google::protobuf::Struct& row : answer.request.rows()) {
      HB_ASSIGN_OR_RETURN(rows.emplace_back(), ToCells(row));
      if (rows.back().size() < schema_.features_size()) break;  // Encode names what it lacks.
    }
    HB_ASSIGN_OR_RETURN(const Batch batch, encoder_.Encode(rows));
    if (batch.rows != answer.request.rows_size())
      return BadInput("row ", batch.rows, " lacks a column");
    return Append(batch, answer);
  }

  absl::Status PredictFile(Answer& answer) const {
    HB_ASSIGN_OR_RETURN(const ReadOptions read, ToReadOptions(answer.request.csv()));
    HB_ASSIGN_OR_RETURN(
        const auto reader,
        BatchReader::Open(DataSource::Bytes("the data", answer.request.data()), schema_,
                          {.read = read, .typical_sizes = typical_sizes_}));
    while (true) {
      HB_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader->Next());
      if (!batch) break;
      HB_RETURN_IF_ERROR(Append(*batch, answer));
    }
    for (const std::string& notice : reader->notices())
      answer.response.add_notices(TerminalSafe(notice));
    return absl::OkStatus();
  }

  absl::Status Append(const Batch& batch, Answer& answer) const {
    const size_t width = predictor_.width();
    const size_t step = std::max<size_t>(kNumbersPerStep / width, 1);
    std::vector<Column> features(batch.features.size());
    for (size_t begin = 0; begin < batch.rows; begin += step) {
      for (size_t i = 0; i < features.size(); ++i) {
        features[i] = batch.features[i].Slice(begin, std::min(begin + step, batch.rows));
      }
      const std::vector<double> numbers = answer.request.probabilities()
                                              ? predictor_.Predict(features)
                                              : predictor_.PredictLeaders(features);
      if (answer.request.scores()) {
        const std::vector<double> scores = predictor_.Score(features);
        answer.response.mutable_scores()->Add(scores.begin(), scores.end());
        answer.bytes += scores.size() * sizeof(double);
      }
      for (size_t first = 0; first < numbers.size(); first += width) {
        AppendRow(std::span(numbers).subspan(first, width), answer);
        if (answer.bytes > kMaxMessageBytes) {
          return absl::OutOfRangeError(
              "the predictions are over 64 MiB; send fewer rows at a time");
        }
      }
    }
    return absl::OkStatus();
  }

  void AppendRow(std::span<const double> numbers, Answer& answer) const {
    ++answer.rows;
    answer.bytes += sizeof(double);
    v1::PredictResponse& response = answer.response;
    if (predictor_.classes() == 0) return response.add_values(numbers[0]);
    if (answer.request.probabilities()) {
      response.mutable_probabilities()->Add(numbers.begin(), numbers.end());
      answer.bytes += numbers.size_bytes();
    }
    const int predicted = PredictedClass(numbers);
    if (answer.request.class_indices()) return response.add_class_indices(predicted);
    response.add_labels(schema_.target().levels(predicted));
    answer.bytes += schema_.target().levels(predicted).size();
  }

  const v1::Schema schema_;
  const bool has_scores_;
  const std::vector<double> typical_sizes_;
  const RowEncoder encoder_;
  const Predictor predictor_;
};

struct LoadedModels::Slot {
  std::string path;
  std::once_flag once;
  std::unique_ptr<const Loaded> model;
};

std::shared_ptr<LoadedModels::Slot> LoadedModels::FindOrAdd(const std::string& path) {
  absl::MutexLock lock(mutex_);
  const auto found = std::ranges::find(slots_, path, &Slot::path);
  if (found != slots_.end()) {
    std::rotate(found, found + 1, slots_.end());
  } else {
    if (slots_.size() == kMaxLoadedModels) slots_.erase(slots_.begin());
    slots_.emplace_back(std::make_shared<Slot>())->path = path;
  }
  return slots_.back();
}

absl::StatusOr<int64_t> LoadedModels::Predict(const std::string& path,
                                              const v1::PredictRequest& request,
                                              v1::PredictResponse& response) {
  const std::shared_ptr<Slot> slot = FindOrAdd(path);
  std::call_once(slot->once, [&] {
    const absl::StatusOr<v1::Model> model = LoadModel(path);
    if (model.ok()) slot->model = std::make_unique<Loaded>(*model);
    if (!model.ok()) LogEvent("model_unreadable", {{"error", model.status().message()}});
  });
  if (slot->model == nullptr) {
    Unload(std::filesystem::path(path).filename());
    return absl::DataLossError("the coordinator's copy of the model cannot be read");
  }
  Answer answer = {request, response};
  HB_RETURN_IF_ERROR(slot->model->Predict(answer));
  return answer.rows;
}

void LoadedModels::Unload(const std::string& id) {
  absl::MutexLock lock(mutex_);
  std::erase_if(slots_, [&](const auto& slot) { return slot->path.ends_with("/" + id); });
}

}  // namespace hornbeam
