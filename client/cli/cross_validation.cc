#include "client/cli/cross_validation.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <string>

#include "absl/time/clock.h"
#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/report/figures.h"
#include "client/report/model_page.h"
#include "client/report/model_size.h"
#include "coordinator/training.h"
#include "core/model/options.h"
#include "core/model/row_sample.h"
#include "core/table/row_blocks.h"
#include "core/table/row_split.h"

namespace hornbeam {
namespace {

constexpr size_t kResidualsShown = 1000;
constexpr int64_t kRowsTimed = 4096;

// One for each kind and fold, fold by fold within a kind.
absl::StatusOr<std::vector<JobRequest>> Requests(const v1::TableInfo& table,
                                                 const CrossValidationOptions& options) {
  std::vector<JobRequest> requests;
  for (const v1::ModelKind kind : options.kinds) {
    JobRequest request = options.request;
    request.options.set_model(kind);
    request.options.set_folds(options.folds);
    request.options = ApplicableOptions(request.options);
    // A forest uses validation rows for nothing, and would only learn from fewer.
    if (kind == v1::MODEL_KIND_FOREST) request.options.clear_validation_fraction();
    HB_RETURN_IF_ERROR(ResolveJobOptions(table, request.options).status());
    for (int fold = 0; fold < options.folds; ++fold) {
      request.options.set_fold(fold);
      requests.push_back(request);
    }
  }
  return requests;
}

class Gatherer {
 public:
  Gatherer(const TableSource& table, const CrossValidationOptions& options)
      : table_(table), options_(options) {
    result_.schema = table.schema();
    result_.rows = table.rows() - table.info().validation_rows();
    result_.folds = options.folds;
    result_.metric = MetricOrDefault(options.request.options.metric(), ClassCount(table.schema()));
    result_.importances.resize(table.feature_count());
    for (const v1::ModelKind kind : options.kinds) {
      result_.contenders.push_back({.name = std::string(ModelName(kind)), .kind = kind});
    }
    result_.contenders.push_back({.name = "baseline"});
  }

  absl::Status Add(size_t index, const TrainedModel& trained) {
    const v1::Model& model = trained.model;
    if (index == 0) {
      result_.summary = model.summary();
      result_.positive = DefaultPositive(model);
    }
    Contender& contender = result_.contenders[index / options_.folds];
    HB_RETURN_IF_ERROR(AddScore(model.summary().test_scores(), contender));
    if (index < options_.folds) {
      HB_RETURN_IF_ERROR(AddScore(model.summary().test_baseline(), result_.contenders.back()));
    }
    const ModelSize size = SizeOf(model);
    contender.training_seconds += trained.job.task_seconds() / options_.folds;
    contender.leaves += 1.0 * size.leaves / options_.folds;
    contender.weights += 1.0 * size.weights / options_.folds;
    for (int i = 0; i < model.summary().importances_size(); ++i) {
      result_.importances[i] +=
          model.summary().importances(i) / (options_.folds * options_.kinds.size());
    }
    if (!contender.predictor) {
      contender.predictor = std::make_unique<Predictor>(model);
      if (!options_.for_page) return absl::OkStatus();
      StartPage(model, contender);
      return PredictFold(model, *contender.predictor, contender);
    }
    return options_.for_page ? PredictFold(model, Predictor(model), contender) : absl::OkStatus();
  }

  absl::StatusOr<Comparison> Finish() {
    HB_RETURN_IF_ERROR(TimePredictions());
    result_.Rank();
    return std::move(result_);
  }

 private:
  absl::Status AddScore(const v1::Scores& scores, Contender& contender) const {
    const std::optional<double> score = MetricValue(result_.metric, scores);
    if (!score) {
      return BadInput("the ", Count(scores.rows(), "row"), " of fold ", contender.scores.size() + 1,
                      " do not define ", MetricName(result_.metric),
                      "; use fewer --folds or another --metric");
    }
    contender.scores.push_back(*score);
    return absl::OkStatus();
  }

  void StartPage(const v1::Model& model, Contender& contender) const {
    contender.pooled = std::make_unique<Evaluation>(ClassCount(model.schema()),
                                                    DecisionRule{.positive = result_.positive});
    contender.residuals.scatter = true;
    if (model.has_pruning()) contender.curve = OverfittingChart(model.pruning());
    if (model.has_network()) contender.curve = LearningChart(model.network());
  }

  absl::Status PredictFold(const v1::Model& model, const Predictor& predictor,
                           Contender& contender) const {
    HB_ASSIGN_OR_RETURN(const RowSplit split, SplitRows(table_, SelectRows(model.options())));
    HB_ASSIGN_OR_RETURN(const auto targets,
                        ReadNumbers(table_, table_.target_column(), split.test));
    const size_t stride = targets.size() * options_.folds / kResidualsShown + 1;
    return ForEachRowBlock(table_, split.test, [&](size_t first, auto features) {
      const std::vector<double> predictions = predictor.Predict(features);
      const auto actual = std::span(targets).subspan(first, features.front().size());
      contender.pooled->Add({predictor.classes(), predictions, actual});
      for (size_t row = 0; predictor.classes() == 0 && row < actual.size(); row += stride) {
        contender.residuals.x.push_back(predictions[row]);
        contender.residuals.y.push_back(actual[row] - predictions[row]);
      }
    });
  }

  // Once training is over and the cores are free, and as the best of three.
  absl::Status TimePredictions() {
    std::vector<uint32_t> rows(std::min<int64_t>(table_.rows(), kRowsTimed));
    std::iota(rows.begin(), rows.end(), 0);
    return ForEachRowBlock(table_, rows, [&](size_t, auto features) {
      for (Contender& contender : result_.contenders) {
        if (!contender.predictor) continue;
        absl::Duration best = absl::InfiniteDuration();
        for (int attempt = 0; attempt < 3; ++attempt) {
          const absl::Time start = absl::Now();
          contender.predictor->Predict(features);
          best = std::min(best, absl::Now() - start);
        }
        contender.prediction_seconds_per_row += absl::ToDoubleSeconds(best) / rows.size();
      }
    });
  }

  const TableSource& table_;
  const CrossValidationOptions& options_;
  Comparison result_;
};

// One bar for all the jobs, and each of their notices once.
class JobsInView {
 public:
  explicit JobsInView(std::span<const JobRequest> requests)
      : requests_(requests), shares_(requests.size()) {}

  JobObserver observer() {
    return {.progress = [this](size_t index, const v1::Job& job) { Update(index, job); },
            .notice = [this](size_t index, std::string_view text) { NoticeOnce(index, text); }};
  }

 private:
  void Update(size_t index, const v1::Job& job) {
    const v1::JobProgress& progress = job.progress();
    // A job's last step is not its end.
    const double share = job.state() == v1::JOB_STATE_SUCCEEDED
                             ? 1
                             : 0.99 * progress.done() / std::max<int64_t>(progress.total(), 1);
    shares_[index] = std::max(shares_[index], share);
    if (job.state() != v1::JOB_STATE_QUEUED && !job.waiting_reason().empty()) {
      NoticeOnce(index, job.waiting_reason());
    }
    display_.Show(std::accumulate(shares_.begin(), shares_.end(), 0.0) / shares_.size(),
                  absl::StrCat(std::ranges::count(shares_, 1.0), "/", shares_.size(), " models"));
  }

  void NoticeOnce(size_t index, std::string_view text) {
    const std::string line = absl::StrCat(ModelName(requests_[index].options.model()), ": ", text);
    if (noticed_.insert(line).second) Notice(line);
  }

  const std::span<const JobRequest> requests_;
  std::vector<double> shares_;
  std::set<std::string> noticed_;
  ProgressDisplay display_;
};

}  // namespace

absl::StatusOr<Comparison> CrossValidate(Trainer& trainer, const TableSource& table,
                                         const CrossValidationOptions& options) {
  HB_ASSIGN_OR_RETURN(const std::vector<JobRequest> requests, Requests(table.info(), options));
  Gatherer gatherer(table, options);
  JobsInView view(requests);
  HB_RETURN_IF_ERROR(trainer.TrainEach(
      table, requests, view.observer(),
      [&](size_t index, const TrainedModel& trained) { return gatherer.Add(index, trained); }));
  return gatherer.Finish();
}

}  // namespace hornbeam
