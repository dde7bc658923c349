#include "cli/calibrate/readings.hpp"

#include <cmath>

#include "os/command.hpp"

namespace tutti::calibration {
namespace {

[[noreturn]] void fail_as_incomplete() { throw CommandError(1, "the measurements are incomplete"); }

double take_figure(std::string_view& line) {
  const double figure = parse_number<double>(take_field(line, ' ')).value_or(-1);
  if (!std::isfinite(figure) || figure < 0) fail_as_incomplete();
  return figure;
}

Batch read_batch(std::string_view line) {
  const auto next = [&] { return take_figure(line); };
  const Batch batch{
      {static_cast<Count>(next()), next() != 0, next(), next(), next(), next(), next()},
      next(),
      next() != 0};
  if (batch.timing.one_way == 0 || batch.timing.exchange == 0) {
    throw CommandError(1, "the clock is too coarse to time messages");
  }
  return batch;
}

}  // namespace

void Readings::add(std::string_view output) {
  const std::size_t before = passes.size();
  std::vector<Batch> batches;
  // Other lines are a login script's.
  while (!output.empty()) {
    std::string_view line = take_field(output, '\n');
    const std::string_view kind = take_field(line, ' ');
    if (kind == "host") {
      cores = static_cast<int>(take_figure(line));
      host_name = line;
    } else if (kind == "batch") {
      batches.push_back(read_batch(line));
    } else if (kind == "pass" && !batches.empty()) {
      passes.push_back({std::exchange(batches, {}), take_figure(line), take_figure(line)});
    }
  }
  if (passes.size() == before || !batches.empty()) fail_as_incomplete();
}

}  // namespace tutti::calibration
