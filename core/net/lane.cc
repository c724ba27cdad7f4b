#include "core/net/lane.h"

#include <algorithm>

#include "core/net/perceptron.h"

namespace hornbeam {
namespace {

void AddAnswers(ConstMatrix answers, v1::BlockEvaluation& evaluation) {
  for (size_t row = 0; row < answers.rows; ++row) {
    evaluation.add_targets(answers.row(row)[kTargetColumn]);
    evaluation.add_weights(answers.row(row)[kWeightColumn]);
  }
}

}  // namespace

Lane::Lane(const Recipe& recipe, const RowStore& store, int lane)
    : recipe_(&recipe),
      store_(&store),
      lane_(lane),
      rows_(recipe.pass_rows(), recipe.encoder().record_size() + kAnswerColumns),
      layers_(recipe.shape(), recipe.pass_rows(),
              recipe.perceptron() ? Layers::Use::kPrediction : Layers::Use::kTraining),
      loss_(recipe.options().loss(), recipe.classes(), recipe.pass_rows()) {}

int64_t Lane::Bytes(const Recipe& recipe) {
  const Shape& shape = recipe.shape();
  size_t per_row = StrideFor(recipe.encoder().record_size() + kAnswerColumns);
  for (size_t layer = 0; layer < shape.layers(); ++layer) {
    per_row += 2 * StrideFor(shape.width(layer));
  }
  const size_t touched = std::min<size_t>(
      shape.indicators(), recipe.schedule().largest_micro_batch() * shape.categories());
  return sizeof(float) * (recipe.pass_rows() * per_row + shape.dense_size() + shape.indicators() +
                          2 * touched * shape.indicator_stride());
}

std::span<const uint32_t> Lane::MicroBatch(int64_t step) {
  const Schedule& schedule = recipe_->schedule();
  const int group = schedule.GroupAt(step);
  const uint64_t key = recipe_->Key(Draw::kOrder, step / schedule.steps_per_epoch(), group, lane_);
  if (order_.empty() || key != order_key_) {
    order_key_ = key;
    order_ = store_->block(group, lane_).training;
    Random(key).Shuffle(std::span(order_));
  }
  const Range range = schedule.MicroBatch(step, lane_);
  return std::span(order_).subspan(range.begin, range.size());
}

template <typename Use>
void Lane::ForEachPass(std::span<const uint32_t> rows, Stop stop, Use use) {
  const size_t record_size = recipe_->encoder().record_size();
  for (size_t first = 0; first < rows.size() && !stop(); first += recipe_->pass_rows()) {
    const Matrix pass = rows_.Top(std::min(recipe_->pass_rows(), rows.size() - first));
    store_->Gather(rows.subspan(first, pass.rows), pass);
    use(pass.Columns(0, record_size), pass.Columns(record_size, kAnswerColumns), first);
  }
}

void Lane::ComputeGradient(const float* parameters, int64_t step, Stop stop, Gradient& gradient) {
  gradient.Reset();
  ForEachPass(
      MicroBatch(step), stop, [&](ConstMatrix records, ConstMatrix answers, size_t position) {
        const Dropout dropout{static_cast<float>(recipe_->options().dropout()),
                              recipe_->Key(Draw::kDropout, step, lane_, position)};
        gradient.AddLoss(
            loss_.Differentiate(answers, layers_.Forward(parameters, records, dropout, stop)));
        layers_.Backward(parameters, records, gradient, position > 0, stop);
      });
}

int64_t Lane::Correct(float* parameters, int64_t step) {
  int64_t errors = 0;
  ForEachPass(MicroBatch(step), NeverStop, [&](ConstMatrix records, ConstMatrix answers, size_t) {
    errors += CorrectPerceptron(recipe_->shape(), records, answers,
                                recipe_->options().learning_rate(), parameters);
  });
  return errors;
}

void Lane::EvaluatePerceptron(const float* parameters, int group, Stop stop,
                              v1::BlockEvaluation& evaluation) {
  const RowStore::Block& block = store_->block(group, lane_);
  double correct = 0, total = 0;
  ForEachPass(block.training, stop, [&](ConstMatrix records, ConstMatrix answers, size_t) {
    const Matrix sums = layers_.Forward(parameters, records);
    for (size_t row = 0; row < sums.rows; ++row) {
      const float* const answer = answers.row(row);
      const bool right = PerceptronClass({sums.row(row), sums.columns}) == answer[kTargetColumn];
      correct += right ? answer[kWeightColumn] : 0;
      total += answer[kWeightColumn];
    }
  });
  evaluation.set_training_correct(correct);
  evaluation.set_training_weight(total);
  ForEachPass(block.validation, stop, [&](ConstMatrix records, ConstMatrix answers, size_t) {
    const Matrix sums = layers_.Forward(parameters, records);
    for (size_t row = 0; row < sums.rows; ++row) {
      const int chosen = PerceptronClass({sums.row(row), sums.columns});
      for (int k = 0; k < recipe_->classes(); ++k) evaluation.add_predictions(k == chosen);
    }
    AddAnswers(answers, evaluation);
  });
}

v1::BlockEvaluation Lane::Evaluate(const float* parameters, int group, Stop stop) {
  v1::BlockEvaluation evaluation;
  evaluation.set_block(recipe_->schedule().Block(group, lane_));
  if (recipe_->perceptron()) {
    EvaluatePerceptron(parameters, group, stop, evaluation);
    return evaluation;
  }
  const std::vector<uint32_t>& rows = store_->block(group, lane_).validation;
  ForEachPass(rows, stop, [&](ConstMatrix records, ConstMatrix answers, size_t) {
    const double loss =
        loss_.Differentiate(answers, layers_.Forward(parameters, records, {}, stop));
    evaluation.set_loss(evaluation.loss() + loss);
    evaluation.mutable_predictions()->Add(loss_.predictions().begin(), loss_.predictions().end());
    AddAnswers(answers, evaluation);
  });
  return evaluation;
}

}  // namespace hornbeam
