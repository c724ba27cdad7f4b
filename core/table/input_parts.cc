#include "core/table/input_parts.h"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <span>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "arrow/util/uri.h"
#include "core/table/value_format.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

namespace fs = std::filesystem;

// Spark and Hadoop mark checksums and markers such as _SUCCESS in this way.
bool IsHidden(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with('_');
}

bool IsNamedLikeTable(const InputPart& part) {
  fs::path path = absl::AsciiStrToLower(part.path);
  const auto ends_in = [&](std::initializer_list<std::string_view> extensions) {
    return std::ranges::find(extensions, path.extension().string()) != extensions.end();
  };
  if (ends_in({".gz", ".zst", ".zstd", ".bz2", ".lz4"})) path.replace_extension();
  return ends_in({".csv", ".tsv", ".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc"});
}

InputPart PartOf(const fs::path& folder, const fs::path& file) {
  InputPart part = {.path = file};
  for (const fs::path& step : file.parent_path().lexically_relative(folder)) {
    const std::pair<std::string, std::string> pair =
        absl::StrSplit(step.string(), absl::MaxSplits('=', 1));
    if (pair.first.empty() || pair.first == step.string()) continue;
    const bool null = pair.second == "__HIVE_DEFAULT_PARTITION__";
    part.partition.emplace_back(pair.first, null ? "" : arrow::util::UriUnescape(pair.second));
  }
  return part;
}

absl::StatusOr<std::vector<InputPart>> ListFolder(const std::string& folder,
                                                  std::vector<std::string>& notices) {
  std::vector<InputPart> parts;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    if (IsHidden(entry->path())) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored; !entry->is_directory(ignored)) {
      parts.push_back(PartOf(folder, entry->path()));
    }
  }
  if (error) return BadInput("cannot list the folder: ", error.message());
  if (parts.empty()) return BadInput("the folder holds no files");
  const auto others = std::ranges::partition(parts, IsNamedLikeTable);
  if (!others.empty() && others.size() < parts.size()) {
    notices.push_back(absl::StrCat("passed over ", Count(others.size(), "file"),
                                   " not named like a table, such as ",
                                   std::ranges::min(others, {}, &InputPart::path).path));
    parts.erase(others.begin(), others.end());
  }
  return parts;
}

absl::StatusOr<std::vector<InputPart>> ListGlob(const std::string& pattern) {
  glob_t found = {};
  const absl::Cleanup release = [&] { globfree(&found); };
  std::vector<InputPart> parts;
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found) == 0) {
    const fs::path folder = fs::path(pattern.substr(0, pattern.find_first_of("*?["))).parent_path();
    for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (!path.ends_with('/') && !IsHidden(path)) parts.push_back(PartOf(folder, path));
    }
  }
  if (parts.empty()) return absl::NotFoundError("no file matches");
  return parts;
}

}  // namespace

absl::StatusOr<std::vector<InputPart>> ListParts(const std::string& path,
                                                 std::vector<std::string>& notices) {
  std::error_code ignored;
  const bool is_folder = path != "-" && fs::is_directory(path, ignored);
  const bool is_glob = path.find_first_of("*?[") != std::string::npos && !fs::exists(path, ignored);
  if (!is_folder && !is_glob) return std::vector<InputPart>{{.path = path}};
  HB_ASSIGN_OR_RETURN(std::vector<InputPart> parts,
                      is_folder ? ListFolder(path, notices) : ListGlob(path));
  std::ranges::sort(parts, [](const InputPart& a, const InputPart& b) {
    return strverscmp(a.path.c_str(), b.path.c_str()) < 0;
  });
  return parts;
}

}  // namespace hornbeam
