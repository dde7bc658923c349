#include "cli/sweep/sweep.hpp"

#include <algorithm>
#include <csignal>

#include "cli/sweep/page.hpp"
#include "cli/sweep/runner.hpp"
#include "cli/sweep/tables.hpp"
#include "os/event_loop.hpp"
#include "profile/wording.hpp"

namespace tutti::sweep {
namespace {

std::string spell_changes(Words changed) {
  constexpr std::size_t most_named = 3;
  if (std::erase_if(changed, [](const std::string& name) { return name.starts_with('<'); }) > 0) {
    changed.insert(changed.begin(), "Tutti");
  }
  const bool are_more = changed.size() > most_named;
  changed.resize(std::min(changed.size(), most_named));
  return join(changed, ", ") + (are_more ? " and more" : "");
}

void recall_runs(Grid& grid, Store& store) {
  Words changed;
  for (Run& run : grid.runs) run.result = store.recall(run, changed);
  if (!changed.empty()) {
    complain(
        fmt::format("{} changed, so the runs that used it are done again", spell_changes(changed)));
  }
  if (const auto found = std::ranges::count_if(grid.runs, &Run::has_succeeded); found > 0) {
    complain(fmt::format("{} of {} runs are in {} already", found, grid.runs.size(),
                         grid.options.folder));
  }
}

/// Times of two builds of a program must not end up in one curve.
void drop_stale_runs(Grid& grid, Store& store) {
  Words changed;
  for (Run& run : grid.runs) {
    if (run.has_succeeded()) run.result = store.recall(run, changed);
  }
  if (changed.empty()) return;
  complain(fmt::format("{} changed during the sweep, so the runs before that are left out",
                       spell_changes(changed)));
}

void write_results(const Results& results, const Store& store, const std::string& typed) {
  store.write("runs.csv", runs_csv(results));
  store.write("means.csv", means_csv(results));
  store.write("index.html", make_page(results, typed));
}

void show_results(const Results& results, const Store& store) {
  print(Table(results).as_text());
  for (const std::string& sentence : results.left_out) complain("left out: " + sentence);
  for (const std::string& sentence : results.cautions) complain(sentence);
  const std::string runs = profile::spell_count(std::ssize(results.grid.runs), "run");
  if (results.failed > 0) complain(fmt::format("{} of {} failed", results.failed, runs));
  if (results.missing() > 0) {
    complain(fmt::format("the sweep lacks {} of {}; the same command goes on from here",
                         results.missing(), runs));
  }
  complain(fmt::format("wrote {}, means.csv and runs.csv", store.path_of("index.html")));
}

/// A shell stops its script on Ctrl-C only if the command died of the signal.
void die_of(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  (void)std::signal(signal, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  (void)std::raise(signal);
}

int run_sweep(Grid& grid, const std::string& typed) {
  os::fill_standard_streams();
  Store store(grid);
  if (!grid.options.starts_afresh) recall_runs(grid, store);
  // The page can be watched as it grows, and its writing stays a small part of the time.
  os::Time due = os::at_once;
  const auto update = [&] {
    const os::Time start = os::Clock::now();
    if (start < due) return;
    write_results(Results(grid), store, typed);
    due = os::Clock::now() + 50 * (os::Clock::now() - start);
  };
  update();
  const int signal = run_missing(grid, store, update);
  drop_stale_runs(grid, store);
  const Results results(grid);
  write_results(results, store, typed);
  show_results(results, store);
  if (signal == SIGINT) die_of(signal);
  if (signal != 0) return status_for_signal(signal);
  return results.failed + results.missing() > 0 ? 1 : 0;
}

}  // namespace
}  // namespace tutti::sweep

int tutti::cli::sweep(const std::string& tutti, Arguments arguments) {
  using namespace tutti::sweep;
  std::optional<Options> options = parse_options(arguments);
  if (!options) return 0;
  check_column_names(*options);
  Grid grid = make_grid(std::move(*options));
  if (!grid.options.is_dry_run) {
    return run_sweep(grid, fmt::format("tutti sweep {}", command_line(arguments)));
  }
  for (const Run& run : grid.runs) {
    print(fmt::format("{} {}\n", shell_word(tutti), command_line(grid.words_for(run, {}))));
  }
  return 0;
}
