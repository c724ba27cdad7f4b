#include "client/report/figures.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace hornbeam {

std::string Percent(double share, int decimals) {
  if (std::isnan(share)) return "-";
  const double percent = 100 * share, step = std::pow(10.0, -decimals);
  if (share > 0 && percent <= step / 2) return absl::StrFormat("<%.*f%%", decimals, step);
  if (share < 1 && percent >= 100 - step / 2)
    return absl::StrFormat(">%.*f%%", decimals, 100 - step);
  return absl::StrFormat("%.*f%%", decimals, percent);
}

std::string Rounded(double value) {
  if (std::isnan(value)) return "-";
  if (value == 0) return "0";
  if (std::abs(value) >= 999.95 && std::abs(value) < 1e12) return Count(std::llround(value));
  return absl::StrFormat("%#.4g", value);
}

std::string ScoreText(v1::Metric metric, double score) {
  if (metric == v1::METRIC_ACCURACY) return Percent(score, 2);
  if (metric == v1::METRIC_RMSE || std::isnan(score)) return Rounded(score);
  return absl::StrFormat("%.4f", score);
}

std::string DifferenceText(v1::Metric metric, double difference) {
  if (metric != v1::METRIC_ACCURACY || std::isnan(difference)) return ScoreText(metric, difference);
  return absl::StrFormat("%.2f points", 100 * difference);
}

std::string Seconds(double seconds) {
  if (seconds < 0.00995) return absl::StrFormat("%.2f ms", 1000 * seconds);
  if (seconds < 0.9995) return absl::StrFormat("%.0f ms", 1000 * seconds);
  if (seconds < 9.95) return absl::StrFormat("%.2g s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return absl::StrCat(whole, " s");
  if (whole < 3600) return absl::StrCat(whole / 60, " min ", whole % 60, " s");
  return absl::StrCat(whole / 3600, " h ", whole % 3600 / 60, " min");
}

}  // namespace hornbeam
