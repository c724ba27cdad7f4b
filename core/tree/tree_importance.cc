#include "core/tree/tree_importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/table/table.h"
#include "core/tree/class_stack.h"
#include "core/tree/tree_index.h"
#include "core/util/parallel.h"

namespace hornbeam {
namespace {

std::vector<double> ClassFalls(const v1::Tree& tree, int classes, bool entropy) {
  std::vector<double> falls(tree.column_size()), impurities;
  ClassStack<uint64_t> stack(classes);
  const auto top_impurity = [&] {
    return WeightedImpurity(
        std::views::transform(stack.top(), &ClassStack<uint64_t>::Entry::weight), entropy);
  };
  int split = tree.column_size(), leaf = tree.rows_size(), entry = tree.classes_size();
  for (int node = tree.children_size(); node-- > 0;) {
    const uint32_t children = tree.children(node);
    if (children == 0) {
      stack.Push();
      for (uint32_t left = tree.class_count(--leaf); left > 0; --left) {
        --entry;
        stack.Add(tree.classes(entry), tree.weight(entry));
      }
      impurities.push_back(top_impurity());
      continue;
    }
    const double below = std::accumulate(impurities.end() - children, impurities.end(), 0.0);
    stack.Join(children);
    impurities.resize(impurities.size() - children + 1);
    impurities.back() = top_impurity();
    // What is left of a split that changes no share is rounding error.
    const double fall = impurities.back() - below;
    falls[--split] = fall > below * 0x1p-48 ? fall : 0;
  }
  return falls;
}

std::vector<double> MeanFalls(const v1::Tree& tree, double scale) {
  std::vector<double> falls(tree.column_size());
  std::vector<Moments> stack;
  int split = tree.column_size(), leaf = tree.rows_size();
  for (int node = tree.children_size(); node-- > 0;) {
    if (tree.children(node) == 0) {
      --leaf;
      stack.push_back({static_cast<double>(tree.weight(leaf)), tree.mean(leaf) * scale});
      continue;
    }
    Moments joined;
    for (uint32_t i = 0; i < tree.children(node); ++i) {
      joined.Add(stack.back());
      stack.pop_back();
    }
    falls[--split] = joined.squares;
    stack.push_back({joined.weight, joined.mean});
  }
  return falls;
}

void Normalize(std::vector<double>& shares) {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (total == 0) return;
  for (double& share : shares) share /= total;
}

}  // namespace

double MeanScale(const v1::Tree& tree) {
  double largest = 0;
  for (const double mean : tree.mean()) largest = std::max(largest, std::abs(mean));
  return std::isnormal(largest) ? std::ldexp(1.0, -std::ilogb(largest)) : 1.0;
}

ImpurityFalls FallsInImpurity(const v1::Schema& schema, const v1::Tree& tree,
                              v1::Criterion criterion) {
  const double total = std::accumulate(tree.weight().begin(), tree.weight().end(), uint64_t{0});
  if (ClassCount(schema) == 0) {
    const double scale = MeanScale(tree);
    return {MeanFalls(tree, scale), 1 / total / scale / scale};
  }
  return {ClassFalls(tree, ClassCount(schema), UsesEntropy(criterion)), 1 / total};
}

std::vector<double> ImpurityImportances(const v1::Schema& schema,
                                        std::span<const v1::Tree* const> trees,
                                        v1::Criterion criterion) {
  // Bounds the memory for many trees over many columns.
  constexpr size_t kTreesAtOnce = 256;
  std::vector<double> shares(schema.features_size());
  for (size_t first = 0; first < trees.size(); first += kTreesAtOnce) {
    std::vector<std::vector<double>> parts(std::min(kTreesAtOnce, trees.size() - first));
    ParallelFor(parts.size(), [&](size_t i) {
      const v1::Tree& tree = *trees[first + i];
      const std::vector<double> falls = FallsInImpurity(schema, tree, criterion).falls;
      parts[i].resize(shares.size());
      for (int split = 0; split < tree.column_size(); ++split) {
        parts[i][tree.column(split)] += falls[split];
      }
      Normalize(parts[i]);
    });
    for (const std::vector<double>& part : parts) {
      for (size_t column = 0; column < shares.size(); ++column) shares[column] += part[column];
    }
  }
  Normalize(shares);
  return shares;
}

}  // namespace hornbeam
