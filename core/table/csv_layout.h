// Works out from the top of a CSV file how it is laid out, and finds what is not data at its end.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/block_source.h"

namespace hornbeam {

struct CsvLayout {
  char delimiter = ',';
  SourceHeader header;
  // Where the first row of data starts.
  size_t data_begin = 0;
  // As in SourceOptions.
  const v1::Schema* known = nullptr;
  std::vector<std::string> notices;
};

// `head` is the start of the file, in UTF-8. A file with only blank lines gets no columns.
absl::StatusOr<CsvLayout> DetectCsvLayout(std::string_view head, const SourceOptions& options);

// Such as "Total", or a group's "North Total".
bool LooksLikeTotalsLabel(std::string_view cell);

// `tail`, whole rows that end the file, without any totals row or notes at its end. With
// `is_all_rows`, a totals row needs no label, as its sums can be checked. Otherwise one that
// only looks like sums is refused.
absl::StatusOr<std::string_view> WithoutFooter(std::string_view tail, bool is_all_rows,
                                               CsvLayout& layout);

}  // namespace hornbeam
