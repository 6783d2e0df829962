#include <algorithm>
#include <set>
#include <utility>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/table/split_columns.h>

namespace hindsight::table {
namespace {

enum SplitWord : uint8_t { kTrainWord, kValWord, kTestWord, kEvalWord, kHoldoutWord };

std::optional<size_t> split_word(std::string_view cell) {
  if (const auto split = text::parse_split(cell)) return split;
  if (text::is_one_of(cell, {"eval", "evaluation"})) return kEvalWord;
  if (text::is_one_of(text::plain_name(cell), {"holdout", "heldout"})) return kHoldoutWord;
  return std::nullopt;
}

bool means_no_split(std::string_view cell) {
  return text::is_one_of(cell, {"none", "unlabeled", "unlabelled", "unknown", "unused"});
}

bool reads_masks(const Columns& table, const LoadOptions& options) {
  return DataRules(options).reads_all_tables_alike || table.typed;
}

bool holds_flags(const Columns& table, size_t column) {
  const auto flag = [](std::string_view cell) {
    const float number = text::parse_decimal(cell).value_or(2);
    return text::parse_truth(cell).has_value() || number == 0 || number == 1;
  };
  return table.any(column, flag) &&
         table.all(column, [&](auto cell) { return flag(cell) || text::is_missing(cell); });
}

// The split in a name such as train_mask, val_mask_3, is_test, in_dev or validation_set.
struct MaskName {
  std::optional<size_t> split;
  bool says_mask = false;
  /// Alone, `test` may as well be the result of one, and `is_valid` or `is_dev` describe a user.
  bool everyday = false;

  MaskName(const Columns& table, size_t column) {
    std::string name = table.names.empty() ? "" : role_name(table.names[column]);
    everyday = text::is_one_of(
        name, {"test", "val", "valid", "isvalid", "dev", "isdev", "eval", "holdout"});
    says_mask = name.find("mask") != std::string::npos;
    if (says_mask) {
      name.erase(name.find("mask"), 4);
      std::erase_if(name, text::is_digit);
    }
    if (name.starts_with("is") || name.starts_with("in")) name.erase(0, 2);
    for (const std::string_view ending : {"set", "split", "flag", "node", "nodes"}) {
      if (name.ends_with(ending)) name.resize(name.size() - ending.size());
    }
    split = split_word(name);
  }
};

// The split that a column marks, if it is a mask beyond doubt.
std::optional<size_t> marked_split(const Columns& table, size_t column,
                                   const LoadOptions& options) {
  const MaskName own(table, column);
  if (!own.split || !reads_masks(table, options)) return std::nullopt;
  const auto some_column = [&](const auto& holds) {
    return std::ranges::any_of(table.except({}), holds);
  };
  if (!DataRules(options).finds_splits_by_content) {
    const auto trains = [&](size_t other) {
      const MaskName name(table, other);
      return name.split == kTrainWord && !name.says_mask;
    };
    const auto flag = [](std::string_view cell) {
      return text::parse_truth(cell).has_value() || cell == "0" || cell == "1";
    };
    const bool marks = own.says_mask || (some_column(trains) && table.all(column, flag));
    return marks && own.split <= kTestWord ? own.split : std::nullopt;
  }
  const auto marks_another = [&](size_t other) {
    return MaskName(table, other).split.value_or(*own.split) != own.split &&
           holds_flags(table, other);
  };
  const bool marks = own.says_mask ||
                     (holds_flags(table, column) && (!own.everyday || some_column(marks_another)));
  return marks ? own.split : std::nullopt;
}

// What the cells of a column say, for telling a split from words such as train, bus and car.
struct SplitCensus {
  std::set<size_t> words;
  int64_t training = 0;
  int64_t unassigned = 0;
  int64_t others = 0;

  void add(std::string_view cell) {
    if (const auto word = split_word(cell)) {
      words.insert(*word);
      training += word == kTrainWord ? 1 : 0;
    } else if (!text::is_missing(cell)) {
      ++(means_no_split(cell) ? unassigned : others);
    }
  }

  // The other values of such a column are refused when it is read.
  bool is_split() const {
    if (others > 0) return training > 0 && (words.size() > 1 || training > others);
    return training > 0 || words.size() > (unassigned > 0 ? 1 : 0);
  }
};

// A column of any name that says train, val or test, and is not the labels.
std::optional<size_t> split_by_content(const NodeColumns& chosen, const LoadOptions& options) {
  const Columns& table = chosen.table;
  const std::string& labels = options.tables.label_column;
  const auto label = labels.empty() ? usual_label_column(table, options) : table.find(labels);
  ColumnList found = table.spare(chosen.all());
  // In a sorted table, the first rows may all lie outside the splits.
  std::erase_if(found, [&](size_t column) {
    const std::string& first = table.sample.front()[column];
    const auto outside = [&](auto cell) {
      return text::is_missing(cell) || (cell == first && text::is_word(cell));
    };
    const auto inside = [](auto cell) { return split_word(cell).has_value(); };
    return column == label || !(table.any(column, inside) || table.all(column, outside));
  });
  if (found.empty()) return std::nullopt;
  std::vector<SplitCensus> census(table.width);
  for (RowReader reader(table, found, Reporter()); reader.next();) {
    for (const size_t column : found) census[column].add(reader.text(column));
  }
  std::erase_if(found, [&](size_t column) { return !census[column].is_split(); });
  if (found.size() > 1) {
    throw InputError("{}: the columns {} each hold a split; name one in --split-column", table.name,
                     table.titles(found));
  }
  return found.empty() ? std::nullopt : std::optional(found.front());
}

void take_given_split(NodeColumns& chosen, const LoadOptions& options) {
  const Columns& table = chosen.table;
  const std::string& given = options.tables.split_column;
  if (const size_t equals = given.find('='); equals != std::string::npos && !table.find(given)) {
    chosen.split = table.require(given.substr(0, equals), "--split-column");
    chosen.split_values = split_at_commas(std::string_view(given).substr(equals + 1));
    if (chosen.split_values.size() > 3) throw InputError("--split-column takes up to three values");
    return;
  }
  const ColumnList columns = table.require_listed(given, "--split-column");
  if (columns.size() > 3) throw InputError("--split-column takes one column or three masks");
  const size_t first = columns.front();
  if (columns.size() == 1 && !(MaskName(table, first).split && holds_flags(table, first))) {
    chosen.split = first;
    return;
  }
  for (size_t at = 0; at < columns.size(); ++at)
    chosen.masks.at(MaskName(table, columns[at]).split.value_or(at)) = columns[at];
}

void refuse_lone_flags(const NodeColumns& chosen, const LoadOptions& options) {
  const Columns& table = chosen.table;
  for (const size_t column : table.spare(chosen.all())) {
    if (!MaskName(table, column).split || !holds_flags(table, column) ||
        column == table.find(options.tables.label_column))
      continue;
    throw InputError(
        "{}: column {} may mark the nodes to hold out, or describe them; pass --split-column with "
        "its name, or --split-column none",
        table.name, table.title(column));
  }
}

}  // namespace

void choose_split(NodeColumns& chosen, const LoadOptions& options) {
  const Columns& table = chosen.table;
  if (const std::string& given = options.tables.split_column; !given.empty()) {
    if (table.has_listed(given)) take_given_split(chosen, options);
    return;
  }
  chosen.split = table.find_usual({"split"});
  for (const size_t column : table.except(chosen.inputs())) {
    const std::optional<size_t> split = marked_split(table, column, options);
    if (!split || column == table.find(options.tables.label_column)) continue;
    const std::optional<size_t> other = std::exchange(chosen.masks.at(*split), column);
    if (other && options.read_labels) {
      throw InputError("{}: the columns {} mark the same split; name one set in --split-column",
                       table.name, table.titles({*other, column}));
    }
  }
  if (!chosen.splits().empty() || !options.read_labels ||
      !DataRules(options).finds_splits_by_content)
    return;
  chosen.split = split_by_content(chosen, options);
  if (!chosen.split) refuse_lone_flags(chosen, options);
}

bool holds_a_split(const Columns& table, size_t column, const LoadOptions& options) {
  return marked_split(table, column, options) ||
         (options.tables.split_column == "none" && column == table.find_usual({"split"}));
}

void SplitReader::read_value(RowReader& reader, size_t column, IdCode id) {
  const std::string_view cell = reader.text(column);
  const Row& values = columns_->split_values;
  for (size_t split = 0; split < values.size() && !cell.empty(); ++split) {
    // pandas writes 1.0 once a column has had a gap.
    if (text::same_word(cell, values[split]) || cell == values[split] + ".0")
      nodes_.at(split).push_back(id);
  }
  if (!values.empty()) return;
  if (const std::optional<size_t> split = split_word(cell)) {
    nodes_.at(*split).push_back(id);
  } else if (!text::is_missing(cell) && !means_no_split(cell)) {
    const Columns& table = columns_->table;
    reader.refuse(
        "the split is '{}', which is not train, val or test; say which values are, as in "
        "--split-column {}=TRAIN,VAL,TEST, or pass --split-column none",
        printable(cell),
        table.names.empty() ? std::to_string(column + 1) : printable(table.names[column]));
  }
}

void SplitReader::read_row(RowReader& reader, IdCode id) {
  if (columns_->split) read_value(reader, *columns_->split, id);
  for (size_t split = 0; split < columns_->masks.size(); ++split) {
    const std::optional<size_t> mask = columns_->masks.at(split);
    if (!mask) continue;
    const std::optional<float> value = reader.number(*mask);
    if (value == 1.0F) {
      nodes_.at(split).push_back(id);
    } else if (value != 0.0F && !text::is_missing(reader.text(*mask))) {
      reader.refuse("the mask {} has '{}'; write true or false", columns_->table.title(*mask),
                    printable(reader.text(*mask)));
    }
  }
}

std::array<std::vector<IdCode>, 3> SplitReader::finish(bool follows_training) {
  const std::string& table = columns_->table.name;
  const Row& values = columns_->split_values;
  for (size_t split = 0; split < values.size() && !follows_training; ++split) {
    if (values[split].empty() || !nodes_.at(split).empty()) continue;
    throw InputError("{}: no row has the value '{}' that --split-column names", table,
                     printable(values[split]));
  }
  // Each takes its usual place, or else the other one.
  for (const auto& [word, usual, other] : {std::array{kEvalWord, kValWord, kTestWord},
                                           std::array{kHoldoutWord, kTestWord, kValWord}}) {
    if (nodes_.at(word).empty()) continue;
    std::vector<IdCode>& place = nodes_.at(nodes_.at(usual).empty() ? usual : other);
    if (!place.empty()) {
      throw InputError(
          "{} holds out more than two sets of nodes; choose among them with --split-column, as "
          "COLUMN=TRAIN,VAL,TEST or as three masks",
          table);
    }
    place = std::move(nodes_.at(word));
  }
  return {std::move(nodes_[kTrainWord]), std::move(nodes_[kValWord]), std::move(nodes_[kTestWord])};
}

}  // namespace hindsight::table
