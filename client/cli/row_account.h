// Everything that there is to say about one row's prediction, for `hornbeam explain --row`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/output.h"
#include "core/model/explainer.h"
#include "core/table/batch_reader.h"

namespace hornbeam {

// A feature's value as the user would write it, unseen categories included. Nothing if missing.
std::optional<std::string> CellText(const v1::Schema& schema, const Batch& batch, int column,
                                    size_t row);

struct RowAccount {
  // One test on the way through a tree, and the node that it leads to.
  struct Step {
    uint32_t node = 0;
    int column = 0;
    Turn::Reason reason = Turn::Reason::kValue;
  };

  // `batch` holds the row at `row`.
  RowAccount(const Explainer& explainer, const Batch& batch, size_t row, bool with_trace);

  // Features by the size of their contribution.
  std::vector<int> ByContribution() const;
  // Null unless the model is a hybrid.
  const v1::GateLeaf* gate() const;

  const v1::Model& model;
  // Null unless the model is a tree or a hybrid.
  const TreeIndex* tree;
  // From 1.
  int64_t number;
  // The row alone.
  std::vector<Column> features;
  std::vector<std::optional<std::string>> values;
  std::vector<bool> unseen;
  // A probability per class, or one value.
  std::vector<double> prediction;
  Explanation explanation;

  std::vector<Step> path;
  // A forest's: the trees' mean vote, and each tree's class or value.
  std::vector<double> vote;
  std::vector<double> tree_outcomes;
  // A perceptron's: the unit that speaks for the explained class.
  std::optional<PerceptronTerms> terms;
  std::optional<NetworkTrace> trace;
};

// Why a step went where it did, if not by the test; otherwise empty.
std::string_view ReasonText(Turn::Reason reason);

// Lists up to `most_columns` contributions, and sums the rest. Unset, a tree that decides alone is
// explained by its path.
std::string AccountText(const RowAccount& account, std::optional<int> most_columns);
Json AccountJson(const RowAccount& account);

}  // namespace hornbeam
