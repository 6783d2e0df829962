#include <fmt/format.h>

#include <hindsight/report/html.h>

namespace hindsight {
namespace {

// The series' colours are Okabe and Ito's, which stay apart for colour-blind readers.
constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --ink: #1c2126; --soft: #5b6570; --line: #dde1e5; --page: #fff }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e7ea; --soft: #9aa4ae; --line: #363c43; --page: #16191c }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 1180px; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin-bottom: 0 }
h2 { font-size: 1.2rem; margin: 2.2rem 0 0 }
p, summary, figcaption span { color: var(--soft) }
p { margin: .3rem 0 .8rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid var(--line); text-align: left;
  overflow-wrap: break-word }
.number { text-align: right; white-space: nowrap }
.warning { color: #d55e00 }
.charts { display: grid; gap: 1rem 1.5rem; margin: 1.2rem 0;
  grid-template-columns: repeat(auto-fit, minmax(min(290px, 100%), 1fr)) }
figure { margin: 0; max-width: 480px }
figcaption b { display: block }
figcaption span { margin-right: .8rem; font-size: .85rem; white-space: nowrap }
figcaption i { display: inline-block; width: .8rem; margin: 0 .3rem .25rem 0; border-top: 3px solid }
svg { width: 100%; font-size: 11px }
svg text { fill: var(--soft) }
svg line { stroke: var(--line) }
svg polyline { fill: none; stroke: currentColor; stroke-width: 1.6; stroke-linejoin: round }
svg circle { fill: currentColor }
.series0 { color: #0072b2 } .series1 { color: #e69f00 } .series2 { color: #009e73 }
.reference { color: var(--soft); stroke-dasharray: 5 4; border-top-style: dotted }
pre { white-space: pre-wrap; columns: 18rem; font-size: .85rem }
)";

}  // namespace

Html::Html(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  for (const char letter : text) {
    if (kSpecial.find(letter) != std::string_view::npos) {
      markup_ += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      markup_ += letter;
    }
  }
}

Html Html::element(const char* tag, const Attributes& attributes, const Html& content) {
  std::string opening = tag;
  for (const auto& [name, value] : attributes) {
    opening += fmt::format(" {}=\"{}\"", name, Html(value).markup_);
  }
  Html whole;
  whole.markup_ = fmt::format("<{}>{}</{}>", opening, content.markup_, tag);
  return whole;
}

std::string Html::page(std::string_view title, const Html& body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title><style>{}</style></head>
<body>{}</body></html>
)",
                     Html(title).markup_, kStyle, body.markup_);
}

}  // namespace hindsight
