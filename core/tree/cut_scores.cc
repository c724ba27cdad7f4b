#include "core/tree/cut_scores.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "core/table/table.h"
#include "core/tree/class_stack.h"
#include "core/tree/tree_importance.h"
#include "core/util/portable_math.h"

namespace hornbeam {
namespace {

// Two sums this close, relative to their size, differ only by rounding.
constexpr double kRounding = 0x1p-44;

// One class at one node.
struct ClassWeights {
  // Training's, which makes the node's vote.
  uint64_t units = 0;
  // The scored rows'.
  double scored = 0;

  ClassWeights& operator+=(const ClassWeights& other) {
    units += other.units;
    scored += other.scored;
    return *this;
  }
};
using ClassEntries = std::span<const ClassStack<ClassWeights>::Entry>;

// Calls visit(node, its classes) for each node, from the last to the first.
template <typename Visitor>
void VisitClasses(const TreeIndex& tree, std::span<const LeafRow> rows, Visitor visit) {
  ClassStack<ClassWeights> stack(ClassCount(tree.schema()));
  size_t row = rows.size();
  for (uint32_t node = tree.size(); node-- > 0;) {
    if (tree.is_leaf(node)) {
      stack.Push();
      const TreeIndex::ClassEntries trained = tree.class_entries(node);
      for (size_t i = 0; i < trained.classes.size(); ++i) {
        stack.Add(trained.classes[i], {.units = trained.units[i]});
      }
      for (; row > 0 && rows[row - 1].leaf == node; --row) {
        stack.Add(rows[row - 1].target, {.scored = rows[row - 1].weight});
      }
    } else {
      stack.Join(tree.children(node).size());
    }
    visit(node, stack.top());
  }
}

double Errors(ClassEntries entries) {
  const auto winner = std::ranges::min_element(entries, [](const auto& a, const auto& b) {
    return std::pair(b.weight.units, a.label) < std::pair(a.weight.units, b.label);
  });
  double errors = 0;
  for (const auto& entry : entries)
    errors += entry.label == winner->label ? 0 : entry.weight.scored;
  return errors;
}

double LogLoss(ClassEntries entries, double total_units) {
  double bits = 0;
  for (const auto& [label, weight] : entries) {
    if (weight.scored == 0) continue;
    bits -= weight.scored * Log2(std::max(weight.units / total_units, kLeastProbability));
  }
  return bits * std::numbers::ln2;
}

std::vector<double> SquaredErrors(const TreeIndex& tree, std::span<const LeafRow> rows,
                                  double scale) {
  std::vector<Moments> moments(tree.size());
  for (const LeafRow& row : rows) moments[row.leaf].Add({row.weight, row.target * scale});
  std::vector<double> errors(tree.size());
  for (uint32_t node = tree.size(); node-- > 0;) {
    for (const uint32_t child : tree.children(node)) moments[node].Add(moments[child]);
    const double gap = moments[node].mean - tree.mean(node) * scale;
    errors[node] = moments[node].squares + moments[node].weight * gap * gap;
  }
  return errors;
}

// Accuracy, log loss and RMSE come from a loss that is a sum over the leaves.
class SummedScore final : public CutScore {
 public:
  SummedScore(const TreeIndex& tree, v1::Metric metric, std::span<const LeafRow> rows)
      : metric_(metric), scale_(MeanScale(tree.tree())), losses_(tree.size()) {
    if (metric == v1::METRIC_RMSE) {
      losses_ = SquaredErrors(tree, rows, scale_);
    } else {
      VisitClasses(tree, rows, [&](uint32_t node, ClassEntries entries) {
        losses_[node] =
            metric == v1::METRIC_ACCURACY ? Errors(entries) : LogLoss(entries, tree.units(node));
      });
    }
    for (const LeafRow& row : rows) weight_ += row.weight;
    for (uint32_t node = 0; node < tree.size(); ++node) {
      if (tree.is_leaf(node)) loss_ += losses_[node];
    }
  }

  bool Swap(std::span<const uint32_t> out, std::span<const uint32_t> in) override {
    double before = 0, after = 0;
    for (const uint32_t node : out) before += losses_[node];
    for (const uint32_t node : in) after += losses_[node];
    if (std::abs(after - before) <= kRounding * std::min(before, after)) return false;
    loss_ += after - before;
    return after > before;
  }

  std::optional<double> score() const override {
    if (weight_ == 0) return std::nullopt;
    const double mean = std::max(loss_, 0.0) / weight_;
    if (metric_ == v1::METRIC_RMSE) return std::sqrt(mean) / scale_;
    return metric_ == v1::METRIC_ACCURACY ? 1 - mean : mean;
  }

 private:
  const v1::Metric metric_;
  const double scale_;
  // Each node's, were it a leaf.
  std::vector<double> losses_;
  double loss_ = 0;
  double weight_ = 0;
};

// The AUC of one class against the rest, as groups of rows come and go. A group is a leaf's rows,
// which share one probability. Rows in no group have probability zero.
class ClassAuc {
 public:
  struct Group {
    double probability = 0;
    double positive = 0;
    double negative = 0;
  };

  // Each group's probability must be declared before Start.
  void Declare(double probability) { probabilities_.push_back(probability); }
  void Start(double positive, double negative) {
    all_ = {positive, negative};
    std::ranges::sort(probabilities_);
    probabilities_.erase(std::ranges::unique(probabilities_).begin(), probabilities_.end());
    sums_.resize(probabilities_.size() + 1);
  }

  // A sign of 1 adds the group, and -1 takes it away. Returns the change in the AUC.
  double Change(const Group& group, double sign) {
    if (!defined()) return 0;
    const double before = MisorderedPairs();
    const size_t rank =
        std::ranges::lower_bound(probabilities_, group.probability) - probabilities_.begin();
    if (sign < 0) Insert(rank, {-group.positive, -group.negative});
    const Sums below = Below(rank), through = Below(rank + 1);
    const double negative_above = grouped_.negative - (below.negative + through.negative) / 2;
    const double positive_below = (below.positive + through.positive) / 2;
    misordered_ += sign * (group.positive * (negative_above + group.negative / 2) +
                           group.negative * positive_below);
    if (sign > 0) Insert(rank, {group.positive, group.negative});
    return (before - MisorderedPairs()) / (all_.positive * all_.negative);
  }

  bool defined() const { return all_.positive > 0 && all_.negative > 0; }
  double auc() const { return 1 - MisorderedPairs() / (all_.positive * all_.negative); }

 private:
  struct Sums {
    double positive = 0;
    double negative = 0;
  };

  // A tie counts as half. A positive row in no group is below every group and ties with the rest.
  double MisorderedPairs() const {
    return misordered_ +
           (all_.positive - grouped_.positive) * (all_.negative + grouped_.negative) / 2;
  }
  void Insert(size_t rank, Sums weights) {
    grouped_ = {grouped_.positive + weights.positive, grouped_.negative + weights.negative};
    for (size_t i = rank + 1; i < sums_.size(); i += i & -i) {
      sums_[i] = {sums_[i].positive + weights.positive, sums_[i].negative + weights.negative};
    }
  }
  Sums Below(size_t rank) const {
    Sums sum;
    for (size_t i = rank; i > 0; i -= i & -i) {
      sum = {sum.positive + sums_[i].positive, sum.negative + sums_[i].negative};
    }
    return sum;
  }

  std::vector<double> probabilities_;
  // A Fenwick tree over `probabilities_`.
  std::vector<Sums> sums_;
  Sums all_, grouped_;
  // Among the rows in groups.
  double misordered_ = 0;
};

// The mean of each class's AUC against the rest.
class AucScore final : public CutScore {
 public:
  AucScore(const TreeIndex& tree, std::span<const LeafRow> rows)
      : classes_(ClassCount(tree.schema())), ends_(tree.size() + 1) {
    VisitClasses(tree, rows, [&](uint32_t node, ClassEntries entries) {
      double scored = 0;
      for (const auto& entry : entries) scored += entry.weight.scored;
      for (const auto& [label, weight] : entries) {
        if (weight.units > 0 && scored > 0) {
          const double probability = 1.0 * weight.units / tree.units(node);
          groups_.push_back({label, {probability, weight.scored, scored - weight.scored}});
          classes_[label].Declare(probability);
        }
        if (node == 0) classes_[label].Start(weight.scored, scored - weight.scored);
      }
      ends_[node] = groups_.size();
    });
    for (uint32_t node = 0; node < tree.size(); ++node) {
      if (tree.is_leaf(node)) Change(node, 1);
    }
  }

  bool Swap(std::span<const uint32_t> out, std::span<const uint32_t> in) override {
    double change = 0;
    for (const uint32_t node : out) change += Change(node, -1);
    for (const uint32_t node : in) change += Change(node, 1);
    return change < -kRounding;
  }

  std::optional<double> score() const override {
    double sum = 0, count = 0;
    for (const ClassAuc& one : classes_) {
      if (!one.defined()) continue;
      sum += one.auc();
      ++count;
    }
    return count > 0 ? std::optional(sum / count) : std::nullopt;
  }

 private:
  double Change(uint32_t node, double sign) {
    double change = 0;
    for (size_t i = ends_[node + 1]; i < ends_[node]; ++i) {
      change += classes_[groups_[i].first].Change(groups_[i].second, sign);
    }
    return change;
  }

  std::vector<ClassAuc> classes_;
  // Each node's group in each class that it votes for, from the last node to the first.
  std::vector<std::pair<uint32_t, ClassAuc::Group>> groups_;
  std::vector<size_t> ends_;
};

}  // namespace

std::unique_ptr<CutScore> CutScore::Create(const TreeIndex& tree, v1::Metric metric,
                                           std::span<const LeafRow> rows) {
  if (metric == v1::METRIC_AUC) return std::make_unique<AucScore>(tree, rows);
  return std::make_unique<SummedScore>(tree, metric, rows);
}

}  // namespace hornbeam
