#include "core/table/column_meaning.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/table/text_keys.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

// More different numbers than this are quantities rather than a set of codes.
constexpr size_t kManyNumbers = 20;
constexpr size_t kFewKinds = 5;

// Numbers with letters that make them codes, such as 7a or 4G, or with units of many kinds, such as
// the streets in addresses. They count as words.
int64_t CountCodes(const ColumnSurvey& survey) {
  int64_t cells = 0;
  bool all_touch = true;
  for (const auto& [name, unit] : survey.units) {
    cells += unit.cells;
    all_touch &= unit.touches;
  }
  if (survey.units.size() > kFewKinds)
    return survey.units.size() == ColumnSurvey::kCountLimit ? survey.numbers : cells;
  const bool many = survey.distinct_numbers.size() > kManyNumbers;
  if (all_touch) return survey.units.size() == 1 && many && 2 * cells > survey.numbers ? 0 : cells;
  return survey.units.size() > 1 && !many && !survey.has_fraction ? cells : 0;
}

// Whether the cells that are not numbers are slips or marks for no value, rather than categories.
bool AreStrays(const ColumnSurvey& survey, int64_t numbers) {
  const int64_t others = survey.present() - numbers;
  if (others == survey.placeholders) return true;
  const bool few_kinds =
      survey.distinct_words.size() + survey.units.size() <= kFewKinds && survey.dates == 0;
  if (few_kinds && others == survey.words && survey.distinct_numbers.size() > kManyNumbers)
    return true;
  if (few_kinds && survey.distinct_numbers.size() > kFewKinds && others * 10 <= numbers)
    return true;
  const bool varied = survey.distinct_numbers.size() > kManyNumbers / 2 || survey.has_fraction;
  return varied && others * (few_kinds ? 4 : 50) <= numbers;
}

// The first cells that are not of the column's type.
std::string NameStrays(const ColumnSurvey& survey) {
  std::vector<CellExample> cells = survey.first_words;
  if (CountCodes(survey) > 0) {
    for (const auto& [name, unit] : survey.units) cells.push_back(unit.example);
  }
  std::ranges::sort(cells, {}, &CellExample::row);
  cells.resize(std::min(cells.size(), ColumnSurvey::kExamples));
  if (cells.empty()) return "";
  return absl::StrCat(
      " (",
      absl::StrJoin(cells, ", ",
                    [](std::string* out, const CellExample& cell) { *out += cell.Describe(); }),
      ")");
}

template <typename... Parts>
void Note(ColumnMeaning& meaning, const Parts&... parts) {
  meaning.notices.push_back(absl::StrCat("column ", Quoted(meaning.spec.name()), parts...));
}

void NoteStrays(const ColumnSurvey& survey, int64_t strays, std::string_view kind,
                ColumnMeaning& meaning) {
  if (strays == 0) return;
  meaning.spec.set_words_are_missing(true);
  Note(meaning, " holds ", kind, ", so ", Count(strays, "other cell"), NameStrays(survey),
       strays == 1 ? " is" : " are", " read as missing; name it in --categorical to keep them");
}

absl::Status DescribeNumbers(const ColumnSurvey& survey, const ColumnQuestion& question,
                             ColumnMeaning& meaning) {
  if (survey.numbers == 0 && survey.booleans < survey.present()) {
    return BadInput("it holds no numbers", NameStrays(survey));
  }
  if (survey.dotted_month && question.declared != Declared::kNumeric) {
    return BadInput(survey.dotted_month->Describe(),
                    " could be a month; write months as 2024-01, or name the column in --numeric");
  }
  const int64_t codes =
      question.declared == Declared::kNumeric && survey.units.size() == 1 ? 0 : CountCodes(survey);
  if (codes == 0 && survey.units.size() > 1) {
    return BadInput(
        survey.units.begin()->second.example.Describe(), " and ",
        survey.units.rbegin()->second.example.Describe(),
        " are in different units; convert them to one, or name the column in --categorical");
  }
  if (codes == 0 && !survey.units.empty()) {
    const auto& [unit, use] = *survey.units.begin();
    if (ChangesScale(unit) && survey.has_bare_number) {
      return BadInput(use.example.Describe(), " is on another scale than the cells with no ",
                      Quoted(unit),
                      "; write them all one way, or name the column in --categorical");
    }
    meaning.spec.set_unit(unit);
    Note(meaning, " is read as numbers in ", Quoted(meaning.spec.unit()));
  }
  HB_ASSIGN_OR_RETURN(meaning.convention, survey.DecimalMark(question.options, question.header));
  const ConventionEvidence& marks = survey.decimal_mark;
  const bool is_usual = question.header.comma_separated && survey.HasFixedDecimals() &&
                        meaning.convention == kDecimalPoint;
  if (marks.ambiguous && !marks.proof[0] && !marks.proof[1] && !is_usual &&
      question.options.decimal_mark == '\0') {
    const NumberText number = ParseNumberText(marks.ambiguous->text);
    if (number.under[*meaning.convention]->whole) {
      Note(meaning, ": ", marks.ambiguous->Describe(), " is read as ",
           FormatNumber(number.under[*meaning.convention]->value),
           "; pass --decimal if that is wrong");
    } else if (!question.header.decimal_hint) {
      Note(meaning, ": the point in ", marks.ambiguous->Describe(),
           " is read as a decimal point; if it separates thousands, pass --decimal comma");
    }
  }
  if (survey.overlong)
    Note(meaning, ": ", survey.overlong->Describe(), " needs more than 64 bits, so it is rounded");
  NoteStrays(survey, survey.present() - survey.numbers - survey.booleans + codes, "numbers",
             meaning);
  return absl::OkStatus();
}

bool HasShortYear(std::string_view date) {
  return std::ranges::search_n(date, 4, true, {}, absl::ascii_isdigit).empty();
}

absl::Status DescribeDates(const ColumnSurvey& survey, const ColumnQuestion& question,
                           ColumnMeaning& meaning) {
  meaning.spec.set_ticks_per_second(survey.ticks_per_second);
  HB_ASSIGN_OR_RETURN(meaning.convention, survey.DayMonthOrder(question.options));
  if (meaning.convention && question.options.date_order == DateOrder::kDetect) {
    const CellExample& proof = *survey.day_month_order.proof[*meaning.convention];
    Note(meaning, " has the ", meaning.convention == kDayFirst ? "day" : "month",
         " first: ", proof.Describe(), " is ",
         FormatTimestamp(ParseDateText(proof.text).first().seconds, 1),
         HasShortYear(proof.text) ? "; if the year comes first, write it with four digits" : "");
  }
  NoteStrays(survey, survey.present() - survey.dates, "dates", meaning);
  return absl::OkStatus();
}

// Says why a column that is mostly numbers or dates is not read as such.
void DescribeCategories(const ColumnSurvey& survey, ColumnMeaning& meaning) {
  const int64_t values = std::max(survey.numbers - CountCodes(survey), survey.dates);
  const int64_t others = survey.present() - values;
  // A label that fills much of the column is a category like any other.
  if (survey.totals_label && 3 * survey.totals_labels <= survey.present()) {
    Note(meaning, " has ", survey.totals_label->Describe(),
         "; if such rows add up others, delete them");
  }
  if (survey.words_like_dates >= 3 &&
      5 * survey.words_like_dates >= 4 * survey.distinct_words.size()) {
    Note(meaning, " is read as text, though it looks like dates", NameStrays(survey),
         "; to have them ordered, write them as 2024-01-31, and any time zone as +05:30");
  } else if (survey.units.size() == 1 && survey.numbers == survey.present() &&
             !survey.has_bare_number) {
    Note(meaning, " is read as text, though ", survey.units.begin()->second.example.Describe(),
         " could be a number with a unit; name it in --numeric if it holds quantities");
  } else if (survey.distinct_words.size() > kManyNumbers / 2 && survey.unknown_units.size() == 1 &&
             !survey.unknown_units.contains("")) {
    Note(meaning, " is read as text", NameStrays(survey), "; if it holds quantities, remove ",
         Quoted(*survey.unknown_units.begin()), " from its cells");
  } else if (others == 0 && survey.zero_padded) {
    Note(meaning, " is read as text, as ", survey.zero_padded->Describe(),
         " has a leading zero; name it in --numeric if it holds quantities");
  } else if (others > 0 && values >= others && !NameStrays(survey).empty()) {
    Note(meaning, " is read as text, as it has ", Count(others, "cell"), " with words",
         NameStrays(survey), "; name it in --numeric to read them as missing");
  }
}

// NA is Namibia among country codes, and North America among continents and sales regions.
bool IsNaAPlace(const absl::flat_hash_set<std::string>& others) {
  // ISO 3166-1, then UK, Kosovo and the continents.
  static constexpr std::string_view kCodes =
      "AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ "
      "BR BS BT BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM "
      "DO DZ EC EE EG EH ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS "
      "GT GU GW GY HK HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN "
      "KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ "
      "MR MS MT MU MV MW MX MY MZ NA NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM "
      "PN PR PS PT PW PY QA RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV "
      "SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI "
      "VN VU WF WS YE YT ZA ZM ZW UK XK AN EU OC ";
  const auto is_code = [](const std::string& text) {
    return text.size() == 2 && absl::StrContains(kCodes, text + " ");
  };
  if (others.contains("EMEA") || others.contains("APAC") || others.contains("LATAM")) return true;
  // A few others, such as "unknown", leave them codes.
  const auto codes = static_cast<size_t>(std::ranges::count_if(others, is_code));
  return codes > 0 && 5 * codes >= 4 * others.size();
}

// Of spellings that look the same, keeps the usual one, or else the first in byte order.
void MergeLookAlikes(absl::flat_hash_set<std::string>& texts) {
  std::vector<std::pair<std::string, std::string>> unusual;
  for (const std::string& text : texts) {
    if (IsAscii(text)) continue;
    if (std::string key = LookKey(text); key != text) unusual.emplace_back(std::move(key), text);
  }
  std::ranges::sort(unusual);
  for (size_t i = 0; i < unusual.size(); ++i) {
    const auto& [key, text] = unusual[i];
    if (texts.contains(key) || (i > 0 && unusual[i - 1].first == key)) texts.erase(text);
  }
}

void SortLevels(std::vector<std::string>& texts) {
  std::ranges::sort(texts);
  const auto value = [](const std::string& text) { return ParseNumberText(text).first().value; };
  const auto is_number = [](const std::string& text) { return ParseNumberText(text).any(); };
  if (!std::ranges::all_of(texts, is_number)) return;
  std::vector<std::pair<double, std::string>> keyed;
  keyed.reserve(texts.size());
  for (const std::string& text : texts) keyed.emplace_back(value(text), text);
  std::ranges::sort(keyed);
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = std::move(keyed[i].second);
}

}  // namespace

absl::StatusOr<ColumnSurvey> SurveyColumn(const ScannedTable& table, int column,
                                          const MissingSpellings& missing, bool count_numbers) {
  ColumnSurvey survey(missing, count_numbers);
  for (size_t block = 0; block < table.blocks(); ++block) {
    HB_ASSIGN_OR_RETURN(const Piece piece, table.Get(column, block));
    survey.Add(piece, [&](size_t row) { return table.RowNumber(block, row); });
  }
  // The count matters only where numbers are mixed with something else.
  const bool mixed =
      survey.numbers > 0 && (survey.numbers < survey.present() || !survey.units.empty());
  if (mixed && !count_numbers && !table.IsAllText(column))
    return SurveyColumn(table, column, missing, true);
  return survey;
}

v1::ColumnType ChooseType(const ColumnSurvey& survey, Declared declared) {
  if (declared == Declared::kCategorical) return v1::COLUMN_TYPE_CATEGORY;
  const bool forced = declared == Declared::kNumeric;
  if (survey.dates > survey.numbers) {
    if (survey.has_word_like_month && !forced) return v1::COLUMN_TYPE_CATEGORY;
    const int64_t others = survey.present() - survey.dates - survey.placeholders;
    const bool few_kinds = survey.distinct_words.size() <= kFewKinds;
    return forced || others * (few_kinds ? 4 : 50) <= survey.dates ? v1::COLUMN_TYPE_TIMESTAMP
                                                                   : v1::COLUMN_TYPE_CATEGORY;
  }
  const int64_t numbers = survey.numbers - CountCodes(survey);
  // A leading zero marks codes, unless it is as rare as a slip of the hand.
  const bool codes = 200 * survey.zero_padded_cells >= survey.numbers && !survey.has_fraction;
  if (!forced && survey.present() > 0 && (numbers == 0 || codes || !AreStrays(survey, numbers)))
    return v1::COLUMN_TYPE_CATEGORY;
  return survey.has_large_integer && !survey.has_fraction ? v1::COLUMN_TYPE_INTEGER
                                                          : v1::COLUMN_TYPE_NUMBER;
}

absl::StatusOr<ColumnMeaning> DecideMeaning(const ColumnSurvey& survey,
                                            const ColumnQuestion& question) {
  ColumnMeaning meaning;
  meaning.spec.set_name(question.header.columns[question.column].name);
  meaning.spec.set_type(ChooseType(survey, question.declared));
  for (const std::string& spelling : question.options.missing)
    meaning.spec.add_missing_spellings(TerminalSafe(spelling));
  absl::Status status;
  if (meaning.spec.type() == v1::COLUMN_TYPE_TIMESTAMP) {
    status = DescribeDates(survey, question, meaning);
  } else if (meaning.spec.type() != v1::COLUMN_TYPE_CATEGORY) {
    status = DescribeNumbers(survey, question, meaning);
  } else if (question.declared == Declared::kNothing) {
    DescribeCategories(survey, meaning);
  }
  HB_RETURN_IF_ERROR(WithContext(status, "column " + Quoted(meaning.spec.name())));
  return meaning;
}

absl::StatusOr<Levels> FindLevels(const ScannedTable& table, int column,
                                  const MissingSpellings& missing) {
  Levels levels;
  absl::flat_hash_set<std::string> seen;
  int64_t na_cells = 0;
  size_t level_bytes = 0;
  for (size_t block = 0; block < table.blocks() && !levels.too_many; ++block) {
    HB_ASSIGN_OR_RETURN(const Piece piece, table.Get(column, block));
    const std::vector<uint32_t> counts = piece.CountCodes();
    for (size_t code = 0; code < counts.size() && !levels.too_many; ++code) {
      const std::string_view text = piece.dictionary[code];
      if (text == "NA" && !missing.IsOwn(text)) na_cells += counts[code];
      if (counts[code] == 0 || missing.Contains(text)) continue;
      if (seen.emplace(text).second) level_bytes += text.size();
      levels.too_many = seen.size() > kMaxLevels || level_bytes > kMaxLevelBytes;
      levels.cells += counts[code];
      levels.bytes += counts[code] * std::ssize(text);
      if (absl::StrContains(text, ' ')) levels.cells_with_spaces += counts[code];
    }
  }
  if (!levels.too_many) MergeLookAlikes(seen);
  if (na_cells > 0 && IsNaAPlace(seen)) {
    seen.emplace("NA");
    levels.cells += na_cells;
  }
  levels.count = std::ssize(seen);
  if (levels.too_many) return levels;
  levels.texts.assign(seen.begin(), seen.end());
  SortLevels(levels.texts);
  return levels;
}

void NoteCaseTwins(const std::vector<std::string>& levels, ColumnMeaning& meaning) {
  absl::flat_hash_map<std::string, std::string_view> first_spelling;
  for (const std::string& level : levels) {
    const auto [entry, added] =
        first_spelling.emplace(FoldCase(absl::StripSuffix(level, ".")), level);
    if (added) continue;
    const bool by_case = level.ends_with('.') == entry->second.ends_with('.');
    return Note(meaning, " has both ", Quoted(entry->second), " and ", Quoted(level),
                ", which differ only in ", by_case ? "letter case" : "a last period",
                " and count as different values");
  }
}

absl::StatusOr<Column> EncodePiece(const ScannedTable& table, size_t block, const Piece& piece,
                                   const CellEncoder& encoder,
                                   std::optional<Convention> convention) {
  CellFindings findings;
  return encoder.Encode(piece,
                        {.convention = convention,
                         .row_number = [&](size_t row) { return table.RowNumber(block, row); }},
                        findings);
}

}  // namespace hornbeam
