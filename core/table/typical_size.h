// How large a column's numbers were in training, which tells 3.750 from 3750 in a later file.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace hornbeam {

// From some of a column's values, or thresholds between them. 0 if there are none, or if they show
// fractions: such a column with thousands points would have decimal commas too.
inline double TypicalSize(std::vector<double> numbers) {
  // A split of the missing values from the rest has no threshold to speak of.
  std::erase_if(numbers, [](double number) { return number == 0 || !(std::abs(number) < 1e300); });
  // Halves lie between whole numbers.
  const auto shows_fractions = [](double number) { return std::fmod(number, 0.5) != 0; };
  if (numbers.empty() || std::ranges::any_of(numbers, shows_fractions)) return 0;
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  std::ranges::nth_element(numbers, middle, {}, [](double number) { return std::abs(number); });
  return std::abs(*middle);
}

}  // namespace hornbeam
