#pragma once

#include "cli/sweep/results.hpp"

namespace tutti::sweep {

/// Refuses a parameter whose name is that of another column.
void check_column_names(const Options& options);
/// A line for each run.
std::string runs_csv(const Results& results);
/// A line for each point.
std::string means_csv(const Results& results);

/// The means as people read them, on the terminal and on the page.
struct Table {
  std::size_t text_columns = 0;  ///< The leading ones, which are not figures.
  Words headings;
  std::vector<Words> cells;  ///< In the order of the rows.

  explicit Table(const Results& results);
  std::string as_text() const;
};

/// With three digits, and a unit that suits it.
std::string spell_seconds(double seconds);

}  // namespace tutti::sweep
