#include "core/tree/twig_grower.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/tree/level_score.h"
#include "core/tree/threshold.h"

namespace hornbeam {
namespace {

uint64_t FirstBits(size_t count) { return count == 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

}  // namespace

TwigGrower::TwigGrower(const TreeRules& rules, const ColumnOrder& order, Subtable& subtable)
    : rules_(rules),
      order_(order),
      subtable_(subtable),
      scan_(rules.bag(), rules.recipe().options()),
      most_samples_(searcher_.most_samples),
      chosen_(rules.columns() + ColumnOrder::kOverrun),
      frames_(std::make_unique_for_overwrite<Frame[]>(kMaxTwigRows)),
      trial_memory_(std::make_unique_for_overwrite<TwigTrial[]>(trials_.size())) {
  const v1::TreeOptions& options = rules.recipe().options();
  if (scan_.uses_entropy() || scan_.counts_draws() || options.multiway()) most_samples_ = 0;
  for (int index = 0; index < rules.columns(); ++index) {
    const RankedColumn& column = subtable.column(index);
    const KeyView keys = subtable.keys(index);
    columns_.push_back({.keys = keys.base,
                        .key_mask = keys.mask(),
                        .key_count = column.key_count(),
                        .missing_key = column.missing_key(),
                        .level_mask = LevelMask(column),
                        .category = column.is_category()});
    lanes_.row_bytes = keys.stride;
  }
  lanes_.min_leaf = options.min_samples_leaf();
  for (size_t i = 0; i < trials_.size(); ++i) trials_[i] = &trial_memory_[i];
}

void TwigGrower::Grow(const Node& root, const NodeStats& stats, v1::GrownTree& grown) {
  const bool regression = stats.classes.empty();
  if (!regression) labels_ = {stats.classes[0].label, stats.classes[1].label};
  lanes_.summed_label = regression ? -1 : int64_t{labels_[1]};
  stats_ = stats;

  Frame* const first = frames_.get();
  std::ranges::copy(root.samples, first->samples.begin());
  std::ranges::copy(root.left_out, first->left_out.begin());
  first->node = root;
  first->node.samples = {first->samples.data(), root.samples.size()};
  first->node.left_out = {first->left_out.data(), root.left_out.size()};
  first->weight = stats.weight;
  first->sum = regression ? stats.sum : stats.classes[1].weight;

  // Copies of a fixed length have no branch, so this has room for them to overrun.
  std::array<uint32_t, 2 * kMaxTwigRows> by_leaf;
  uint32_t* by_leaf_end = by_leaf.data();
  for (Frame* end = first + 1; end != first;) {
    Frame& frame = end[-1];
    SetStats(frame);
    const TwigTrial* trial = nullptr;
    if (rules_.MaySplit(frame.node, stats_)) {
      if (regression && frame.node.depth > root.depth) RefineTargets(frame);
      trial = Search(frame);
    }
    if (trial != nullptr) {
      Split(*trial, frame, *end++, *grown.mutable_tree());
      continue;
    }
    rules_.AppendLeaf(frame.node, stats_, grown);
    constexpr size_t kChunk = 16;
    size_t copied = 0;
    do {
      std::memcpy(by_leaf_end + copied, &frame.left_out[copied], kChunk * sizeof(uint32_t));
    } while ((copied += kChunk) < frame.node.left_out.size());
    by_leaf_end += frame.node.left_out.size();
    --end;
  }
  std::copy(by_leaf.data(), by_leaf_end, root.left_out.begin());
  for (const Gap& gap : gaps_)
    Threshold(*gap.column, gap.left_key, gap.right_key).AppendTo(*grown.mutable_tree());
  gaps_.clear();
}

void TwigGrower::SetStats(const Frame& frame) {
  stats_.weight = stats_.draws = frame.weight;
  if (!rules_.bag().draws.empty()) {
    stats_.draws = 0;
    for (const Sample& sample : frame.node.samples) stats_.draws += rules_.bag().DrawsOf(sample);
  }
  if (lanes_.summed_label < 0) {
    stats_.sum = frame.sum;
    return;
  }
  const std::array<ClassWeight, 2> both = {
      {{labels_[0], frame.weight - frame.sum}, {labels_[1], frame.sum}}};
  stats_.classes.resize(2);
  stats_.classes[0] = both[frame.sum == frame.weight ? 1 : 0];
  stats_.classes[1] = both[1];
  if (frame.sum == 0 || frame.sum == frame.weight) stats_.classes.pop_back();
}

void TwigGrower::RefineTargets(Frame& frame) {
  if (!hornbeam::RefineTargets(frame.node, *rules_.bag().targets)) return;
  frame.sum = 0;
  for (const Sample& sample : frame.node.samples) frame.sum += sample.target;
  stats_.sum = frame.sum;
}

// The first columns of the node's order that are not constant in it.
size_t TwigGrower::ChooseColumns(const Node& node) {
  const std::span<const uint32_t> order = order_.Of(node.path);
  const size_t wanted = rules_.columns_tried();
  uint32_t* const chosen = chosen_.data();
  size_t count = 0;
  subtable_.VisitVarying(node.samples, [&](auto varies) {
    for (size_t i = 0; count < wanted && i < order.size(); i += 4) {
#pragma GCC unroll 4
      for (size_t k = 0; k < 4; ++k) {
        const uint32_t column = chosen[count] = order.data()[i + k];
        count += static_cast<size_t>(varies(column)) & static_cast<size_t>(i + k < order.size());
      }
    }
  });
  return std::min(count, wanted);
}

const TwigTrial* TwigGrower::Search(const Frame& frame) {
  const Node& node = frame.node;
  scan_.StartNode(stats_);
  lanes_.count = node.samples.size();
  lanes_.weight = frame.weight;
  lanes_.sum = frame.sum;
  lanes_.centre = LevelCentre(stats_);
  lanes_.gain_factor = scan_.gain_factor();
  searcher_.load(node.samples.data(), lanes_);
  const size_t count = ChooseColumns(node);

  double best_score = -std::numeric_limits<double>::infinity(), impurity = -1;
  for (size_t first = 0; first < count && !scan_.IsPerfect(best_score); first += kBatch) {
    const size_t size = std::min(kBatch, count - first);
    for (size_t i = 0; i < size; ++i) trials_[i]->column = &columns_[chosen_[first + i]];
    searcher_.search(lanes_, std::span(trials_).first(size));
    size_t best = kBatch;
    for (size_t i = 0; i < size; ++i) {
      const TwigTrial& trial = *trials_[i];
      double score = trial.score < 0 ? -std::numeric_limits<double>::infinity()
                                     : trial.score * lanes_.gain_factor;
      if (trial.column->category && HasManyLevels(trial.column->key_count)) {
        if (impurity < 0) impurity = scan_.Impurity(node.samples, stats_);
        score -= ChanceGain(impurity, trial.levels, node.samples.size());
      }
      best = score > best_score ? i : best;
      best_score = std::max(best_score, score);
    }
    std::swap(trials_[best], trials_[kBatch]);
  }
  if (std::isinf(best_score)) return nullptr;
  const TwigTrial* const best = trials_[kBatch];
  cut_.column = best->column - columns_.data();
  cut_.gain = best->score * lanes_.gain_factor;
  return rules_.IsWorthwhile(cut_, node, stats_) ? best : nullptr;
}

void TwigGrower::Split(const TwigTrial& trial, Frame& frame, Frame& left, v1::Tree& tree) {
  const Node node = frame.node;
  TwigArray<uint32_t> key_memory;
  const std::span<const uint32_t> keys(key_memory.data(), node.left_out.size());
  parter_.read_keys(*trial.column, lanes_.row_bytes, node.left_out, key_memory.data());
  const TwigParting parting =
      parter_.part_samples(lanes_, trial, frame.samples.data(), left.samples.data());
  left.weight = frame.weight - parting.right_weight;
  left.sum = frame.sum - parting.right_sum;
  frame.weight = parting.right_weight;
  frame.sum = parting.right_sum;

  test_.set_column(cut_.column);
  test_.set_children(2);
  test_.set_larger_child(frame.weight > left.weight ? 1 : 0);
  test_.set_missing_child((parting.missing != 0 ? 1 : 0) +
                          ((parting.missing & parting.right) != 0 ? 1 : 0));
  TreeRules::AppendFork(test_, tree);
  const uint64_t rows_right =
      FirstBits(keys.size()) & (trial.column->category ? ListLevels(trial, parting, keys, tree)
                                                       : PlaceThreshold(trial, parting, keys));
  const size_t rows = parter_.part_rows(node.left_out, rows_right, left.left_out.data());

  const size_t samples = parting.right_count;
  left.node = ChildOf(node, 0, {left.samples.data(), node.samples.size() - samples},
                      {left.left_out.data(), keys.size() - rows});
  frame.node = ChildOf(node, 1, node.samples.first(samples), node.left_out.first(rows));
}

uint64_t TwigGrower::PlaceThreshold(const TwigTrial& trial, const TwigParting& parting,
                                    std::span<const uint32_t> keys) {
  const RankedColumn& column = subtable_.column(cut_.column);
  const Gap gap = {&column, static_cast<uint32_t>(trial.last_left), parting.least_right_key};
  gaps_.push_back(gap);
  column.Prefetch(gap.left_key);
  column.Prefetch(gap.right_key);
  const TwigComparison is =
      parter_.compare_keys(keys, gap.left_key, gap.right_key, column.missing_key());
  uint64_t right = ~is.below_high & ~is.missing;
  right |= is.missing & -uint64_t{MissingBranch(test_)};
  uint64_t between = is.above_low & is.below_high & FirstBits(keys.size());
  if (between == 0) return right;
  for (const Threshold threshold(column, gap.left_key, gap.right_key); between != 0;
       between &= between - 1) {
    const int i = std::countr_zero(between);
    right |= static_cast<uint64_t>(threshold.SendsRight(keys[i])) << i;
  }
  return right;
}

uint64_t TwigGrower::ListLevels(const TwigTrial& trial, const TwigParting& parting,
                                std::span<const uint32_t> keys, v1::Tree& tree) {
  const RankedColumn& column = subtable_.column(cut_.column);
  const uint32_t larger = test_.larger_child();
  const int first_count = tree.level_count_size();
  tree.add_level_count(0);
  tree.add_level_count(0);
  const auto list = [&](uint32_t branch) {
    TwigArray<uint32_t> listed;
    uint64_t matched = 0;
    const uint64_t side = (parting.right ^ (uint64_t{branch} - 1)) & FirstBits(lanes_.count);
    size_t count = parter_.list_keys(lanes_, trial, side, keys, listed.data(), matched);
    count -= listed[count - 1] == column.missing_key() ? 1 : 0;
    for (size_t i = 0; i < count; ++i) tree.add_levels(column.integer(listed[i]));
    tree.set_level_count(first_count + branch, count);
    return matched;
  };
  // Rows go to the larger child unless the other has their level.
  if (!ListsBothSides(rules_.recipe())) return list(1 - larger) ^ -uint64_t{larger};
  const uint64_t matched[] = {list(0), list(1)};
  return matched[1 - larger] ^ -uint64_t{larger};
}

}  // namespace hornbeam
