#include "client/report/page.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/report/assets.h"
#include "nlohmann/json.hpp"

namespace hornbeam {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Fact, label, value, note)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(PageTable, title, header, rows, highlighted_row)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Axis, label, logarithmic, names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Series, name, x, y, scatter, reference)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(XyChart::Mark, x, y, label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(XyChart, title, note, x, y, series, mark)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(BarChart::Bar, label, value, text, spread)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(BarChart, title, note, bars)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(MatrixChart, title, note, columns, rows, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(BoundaryChart::Point, x, y, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(BoundaryChart, title, note, x, y, x_min, x_max,
                                                  y_min, y_max, grid_columns, cells, classes,
                                                  points)

Page::Page(std::string_view title, std::string_view subtitle)
    : title_(title),
      content_(std::make_unique<json>(
          json{{"title", title}, {"subtitle", subtitle}, {"blocks", json::array()}})) {}

Page::~Page() = default;

void Page::AddBlock(std::string_view kind, json block) {
  block["kind"] = kind;
  (*content_)["blocks"].push_back(std::move(block));
}

void Page::AddSection(std::string_view heading) { AddBlock("section", {{"text", heading}}); }
void Page::AddText(std::string_view paragraph) { AddBlock("text", {{"text", paragraph}}); }
void Page::AddCallout(std::string_view paragraph) { AddBlock("callout", {{"text", paragraph}}); }
void Page::Add(const std::vector<Fact>& facts) { AddBlock("facts", {{"facts", facts}}); }
void Page::Add(const PageTable& table) { AddBlock("table", table); }
void Page::Add(const XyChart& chart) { AddBlock("xy", chart); }
void Page::Add(const BarChart& chart) { AddBlock("bars", chart); }
void Page::Add(const MatrixChart& chart) { AddBlock("matrix", chart); }
void Page::Add(const BoundaryChart& chart) { AddBlock("boundary", chart); }
void Page::AddTree(json tree) { AddBlock("tree", std::move(tree)); }

std::string Page::Html() const {
  // With no "<" in it, nothing in the content can end its script element.
  const std::string content =
      absl::StrReplaceAll(content_->dump(-1, ' ', false, json::error_handler_t::replace),
                          {{"<", "\\u003c"}, {">", "\\u003e"}, {"&", "\\u0026"}});
  const std::string title =
      absl::StrReplaceAll(title_, {{"<", "&lt;"}, {">", "&gt;"}, {"&", "&amp;"}});
  // One pass, so a placeholder inside the user's text is left alone.
  return absl::StrReplaceAll(assets::kPageHtml,
                             {{"{{title}}", title},
                              {"{{style}}", assets::kPageCss},
                              {"{{content}}", content},
                              {"{{script}}", absl::StrCat(assets::kDomJs, assets::kChartsJs,
                                                          assets::kTreeJs, assets::kPageJs)}});
}

}  // namespace hornbeam
