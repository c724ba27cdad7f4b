#include "client/report/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/report/figures.h"
#include "core/table/table.h"
#include "core/table/value_format.h"

namespace hornbeam {
namespace {

int Complexity(const Contender& contender) {
  constexpr std::array kSimplestFirst = {v1::MODEL_KIND_UNSPECIFIED, v1::MODEL_KIND_TREE,
                                         v1::MODEL_KIND_PERCEPTRON,  v1::MODEL_KIND_FOREST,
                                         v1::MODEL_KIND_HYBRID,      v1::MODEL_KIND_MLP};
  return std::ranges::find(kSimplestFirst, contender.kind) - kSimplestFirst.begin();
}

bool IsBaseline(const Contender& contender) { return contender.kind == v1::MODEL_KIND_UNSPECIFIED; }

bool CanBeRead(const Contender& contender) {
  return contender.kind == v1::MODEL_KIND_TREE || contender.kind == v1::MODEL_KIND_PERCEPTRON;
}

std::string SizeText(const Contender& contender) {
  const int64_t leaves = std::llround(contender.leaves);
  const std::string weights = Count(std::llround(contender.weights), "weight");
  if (contender.kind == v1::MODEL_KIND_HYBRID) return Count(leaves, "rule") + ", " + weights;
  return contender.weights > 0 ? weights : Count(leaves, "leaf", "leaves");
}

}  // namespace

void Comparison::Rank() {
  std::ranges::sort(contenders, {}, [&](const Contender& contender) {
    const double score = SpreadOf(contender.scores).mean;
    return std::pair(HigherIsBetter(metric) ? -score : score, Complexity(contender));
  });
}

FoldDifference Comparison::Gap(const Contender& other) const {
  const std::vector<double>& best = contenders.front().scores;
  return HigherIsBetter(metric) ? CompareFolds(best, other.scores)
                                : CompareFolds(other.scores, best);
}

std::string Comparison::Description() const {
  return absl::StrCat("Predicting ", Quoted(schema.target().name()), " from ",
                      Count(schema.features_size(), "column"), " on ", Count(rows, "row"), ", in ",
                      folds, ClassCount(schema) > 0 ? " stratified folds" : " folds");
}

PageTable Comparison::Table() const {
  PageTable table{.header = {"model", std::string(MetricName(metric)), "spread", "training",
                             "predicting 1,000 rows", "size"},
                  .highlighted_row = 0};
  for (const Contender& contender : contenders) {
    const Spread score = SpreadOf(contender.scores);
    const bool trained = !IsBaseline(contender);
    table.rows.push_back({contender.name, ScoreText(metric, score.mean),
                          "± " + ScoreText(metric, score.deviation),
                          trained ? Seconds(contender.training_seconds) : "-",
                          trained ? Seconds(1000 * contender.prediction_seconds_per_row) : "-",
                          trained ? SizeText(contender) : "-"});
  }
  return table;
}

std::vector<std::string> Comparison::Verdict() const {
  const Contender& best = contenders.front();
  if (IsBaseline(best)) {
    return {absl::StrCat("Pick none: no model has a better ", MetricName(metric),
                         " than always predicting the ",
                         ClassCount(schema) > 0 ? "commonest class." : "mean.")};
  }
  const FoldDifference lead = Gap(contenders[1]);
  std::vector<std::string> sentences = {
      absl::StrCat("Pick the ", best.name, ": it has the best ", MetricName(metric), ", ",
                   ScoreText(metric, SpreadOf(best.scores).mean), "."),
      absl::StrCat("Its lead over the ", contenders[1].name, ", ",
                   DifferenceText(metric, lead.mean), ", is ",
                   lead.within_noise() ? "within" : "beyond", " noise (± ",
                   DifferenceText(metric, lead.margin), " at 95% confidence).")};
  if (lead.mean == 0) {
    sentences.back() = absl::StrCat("The ", contenders[1].name,
                                    " scores the same, so the difference is within noise.");
  }
  const auto rival = std::ranges::find_if(contenders, [&](const Contender& other) {
    return CanBeRead(other) && Gap(other).within_noise();
  });
  if (Gap(*std::ranges::find_if(contenders, IsBaseline)).within_noise()) {
    sentences.emplace_back("These rows do not show that any model beats the baseline.");
  } else if (rival != contenders.end() && !CanBeRead(best)) {
    sentences.push_back(absl::StrCat("If people must read the model, take the ", rival->name,
                                     ": these rows do not show it to be worse."));
  }
  return sentences;
}

}  // namespace hornbeam
