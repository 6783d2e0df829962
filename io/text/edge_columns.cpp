#include <algorithm>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/text/edge_columns.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::text {
namespace {

std::optional<size_t> usual_source(const Layout& layout) {
  return layout.find_usual({"source", "src", "from", "sourceid", "srcid", "fromid", "sourcenode",
                            "fromnode", "fromnodeid", "startid", "node1", "id1"});
}

std::optional<size_t> usual_target(const Layout& layout) {
  return layout.find_usual({"target", "dst", "to", "dest", "destination", "targetid", "dstid",
                            "toid", "targetnode", "tonode", "tonodeid", "endid", "node2", "id2"});
}

bool is_linqs_citations(const TextFile& file) { return file.extension() == ".cites"; }

EdgeColumns choose_ends(const Layout& layout, const TableOptions& options) {
  const auto given = [&](const std::string& column, std::string_view flag) {
    return column.empty() ? std::nullopt : std::optional(layout.require(column, flag));
  };
  std::optional<size_t> source = given(options.source_column, "--source-column");
  std::optional<size_t> target = given(options.target_column, "--target-column");
  if (!source && usual_source(layout) != target) source = usual_source(layout);
  if (!target && usual_target(layout) != source) target = usual_target(layout);
  if (source && target) return {*source, *target};

  const bool unnamed = !source && !target;
  if (unnamed && is_linqs_citations(layout.file)) return {.source = 1, .target = 0};
  const size_t first = layout.index_columns();
  const bool pair = layout.width() == first + 2;
  if (pair && source && *source >= first) return {*source, (2 * first) + 1 - *source};
  if (pair && target && *target >= first) return {(2 * first) + 1 - *target, *target};
  if (unnamed && layout.width() >= first + 2 &&
      !layout.find_usual({"id", "index", "edgeid", "label", "class"})) {
    return {first, first + 1};
  }
  throw InputError(
      "{}: cannot tell which columns hold the ends of an edge; pass --source-column and "
      "--target-column, or if this is a node table, give it as --features or --labels",
      layout.file.name);
}

// The third of three columns without a header.
std::optional<size_t> unnamed_weight(const Layout& layout, size_t column) {
  constexpr int64_t kEarlyTimestamp = 10'000'000;
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(layout.sample, [&](const Row& row) { return holds(row[column]); });
  };
  // NetworkX writes an edge without attributes so.
  if (all([](const std::string& cell) { return cell == "{}"; })) return std::nullopt;
  if (all([](const std::string& cell) {
        return parse_integer(cell).value_or(0) >= kEarlyTimestamp;
      })) {
    throw InputError("{}: column {} may hold weights or times; pass --weight-column {} or none",
                     layout.file.name, column + 1, column + 1);
  }
  return column;
}

std::vector<size_t> unused_edge_columns(const Layout& layout, const EdgeColumns& chosen) {
  std::vector<size_t> used = chosen.attributes;
  used.insert(used.end(), {chosen.source, chosen.target, chosen.weight.value_or(chosen.source)});
  return layout.columns_except(used);
}

std::optional<size_t> choose_weight(const Layout& layout, const EdgeColumns& others,
                                    const TableOptions& options) {
  const std::string& given = options.weight_column;
  if (given == "none") return std::nullopt;
  if (!given.empty()) return layout.require(given, "--weight-column");
  if (const auto trained = layout.given_or_trained({}, "weight-column", options); !trained.empty())
    return trained.front();
  if (!layout.names.empty()) return layout.find_usual({"weight", "weights", "edgeweight", "w"});
  const std::vector<size_t> unused = unused_edge_columns(layout, others);
  if (unused.empty()) return std::nullopt;
  if (layout.width() == 3) return unnamed_weight(layout, unused.front());
  throw InputError(
      "{} has {} columns and no header; if it lists an edge a row, pass --weight-column with a "
      "column's number, or none",
      layout.file.name, layout.width());
}

void require_distinct_edge_parts(const Layout& layout, const EdgeColumns& chosen) {
  const auto is_end = [&](std::optional<size_t> column) {
    return column == chosen.source || column == chosen.target;
  };
  if (chosen.source == chosen.target || is_end(chosen.weight) ||
      std::ranges::any_of(chosen.attributes, is_end)) {
    throw InputError("{}: the source and the target each need a column of their own",
                     layout.file.name);
  }
}

void report_edge_columns(const Layout& layout, const EdgeColumns& chosen,
                         const Reporter& reporter) {
  std::string text = fmt::format(
      "{}: edges run from column {} to column {}, with {}", layout.file.name,
      layout.title(chosen.source), layout.title(chosen.target),
      chosen.weight ? "weights in column " + layout.title(*chosen.weight) : "no --weight-column");
  if (!chosen.attributes.empty()) text += "; attributes: " + layout.titles(chosen.attributes);
  const std::vector<size_t> unused = unused_edge_columns(layout, chosen);
  if (!unused.empty()) text += "; not used: " + layout.titles(unused);
  reporter.notice(text);
}

}  // namespace

Layout find_edge_layout(const TextFile& file, const TableOptions& options,
                        const Reporter& reporter) {
  const auto names_ends = [&](const Row& row) {
    const Layout named{.file = file, .names = row};
    const auto has = [&](const std::string& column) {
      return !is_number(column) && named.find(column);
    };
    return std::ranges::none_of(row, is_number) &&
           ((usual_source(named) && usual_target(named)) || has(options.source_column) ||
            has(options.target_column) || has(options.weight_column) ||
            std::ranges::any_of(options.attribute_columns, has));
  };
  HeaderRule rule{options.edge_header, kEdgeHeaderFlag, names_ends};
  if (is_linqs_citations(file)) rule.present = rule.present.value_or(false);
  return find_layout(file, rule, options, reporter);
}

EdgeColumns choose_edge_columns(const Layout& layout, const TableOptions& options,
                                const Reporter& reporter) {
  if (layout.width() < 2) {
    throw InputError(
        "{} is no edge list, since its rows have one cell; give each a source and a target, or "
        "pass --separator",
        layout.file.name);
  }
  EdgeColumns chosen = choose_ends(layout, options);
  chosen.attributes =
      layout.given_or_trained(options.attribute_columns, "attribute-columns", options);
  if (chosen.source != chosen.target) {
    chosen.weight = choose_weight(layout, chosen, options);
  }
  require_distinct_edge_parts(layout, chosen);
  if (layout.width() > 2) report_edge_columns(layout, chosen, reporter);
  return chosen;
}

}  // namespace hindsight::text
