#include "cli/calibrate/screening.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tutti::calibration {
namespace {

// Over TCP, a rank loses up to a twentieth of its core to short interruptions in any case. Another
// process takes a time slice, which is about as long as a batch.
constexpr double most_preempted = 0.1;
/// The kernel counts it in ticks of 10 ms, and a pass takes twenty of them.
constexpr double most_stolen = 0.08;
/// Of a pass's batches. With more, the others are in doubt too: their caches have been shared.
constexpr double most_disturbed = 0.25;
constexpr double most_disagreement = 0.15;
constexpr std::size_t fewest_passes = 7;
constexpr std::size_t fewest_batches = 3;

using Passes = std::vector<const Pass*>;

bool is_clean(const Batch& batch) {
  return batch.preempted <= most_preempted && !batch.shares_core;
}

bool is_usable(const Pass& pass, std::size_t sizes) {
  const auto clean = static_cast<double>(std::ranges::count_if(pass.batches, is_clean));
  return pass.batches.size() == sizes && sizes >= 2 && pass.stolen <= most_stolen &&
         clean >= (1 - most_disturbed) * static_cast<double>(sizes);
}

/// The logarithms of the ratios of two usable passes' times.
std::vector<double> compare(const Pass& above, const Pass& below) {
  std::vector<double> logarithms;
  for (std::size_t index = 0; index < above.batches.size(); ++index) {
    if (!is_clean(above.batches[index]) || !is_clean(below.batches[index])) continue;
    logarithms.push_back(
        std::log(above.batches[index].timing.one_way / below.batches[index].timing.one_way));
  }
  return logarithms;
}

double disagreement(const Pass& one, const Pass& other) {
  std::vector<double> logarithms = compare(one, other);
  for (double& logarithm : logarithms) logarithm = std::abs(logarithm);
  return std::expm1(median(logarithms));
}

/// The most passes that all agree with one of them.
Passes largest_agreement(const Passes& passes) {
  Passes largest;
  for (const Pass* centre : passes) {
    Passes near;
    std::ranges::copy_if(passes, std::back_inserter(near), [&](const Pass* pass) {
      return disagreement(*pass, *centre) <= most_disagreement;
    });
    if (near.size() >= largest.size()) largest = near;
  }
  return largest;
}

std::string name_disturbance(const std::vector<Pass>& passes) {
  double batches = 0;
  double shared = 0;
  double preempted = 0;
  double waited = 0;
  double stolen = 0;
  for (const Pass& pass : passes) {
    stolen += pass.stolen / static_cast<double>(passes.size());
    for (const Batch& batch : pass.batches) {
      ++batches;
      shared += batch.shares_core ? 1 : 0;
      preempted += batch.preempted > most_preempted ? 1 : 0;
      waited += std::min(batch.preempted, 1.0);
    }
  }
  if (shared > batches / 2 || shared > preempted) {
    return fmt::format(
        "the two ranks shared a core in {:.0f}% of the timings, for want of a free one",
        100 * shared / batches);
  }
  if (stolen > preempted / batches * most_stolen / most_disturbed) {
    return fmt::format("the hypervisor gave {:.0f}% of the time to other guests", 100 * stolen);
  }
  return fmt::format(
      "other processes took a rank's core in {:.0f}% of the timings, for {:.0f}% of the time",
      100 * preempted / batches, 100 * waited / batches);
}

std::string name_disagreement(const Passes& passes) {
  std::vector<double> ratios;
  for (const Pass* pass : passes) ratios.push_back(median(compare(*pass, *passes[0])));
  const auto [low, high] = std::ranges::minmax(ratios);
  return fmt::format(
      "the times do not repeat: too few of {} passes agree within {:.0f}%, and the "
      "slowest took {:.1f} times as long as the fastest",
      passes.size(), 100 * most_disagreement, std::exp(high - low));
}

/// Nothing if one of the sizes has too few clean batches.
std::optional<Path> take_medians(const Passes& passes) {
  Path path{.passes = static_cast<int>(passes.size())};
  std::vector<double> distances;
  for (std::size_t index = 0; index < passes[0]->batches.size(); ++index) {
    std::vector<Timing> clean;
    for (const Pass* pass : passes) {
      if (is_clean(pass->batches[index])) clean.push_back(pass->batches[index].timing);
    }
    if (clean.size() < fewest_batches) return std::nullopt;
    const auto middle = [&](double Timing::*figure) {
      std::vector<double> values;
      for (const Timing& timing : clean) values.push_back(timing.*figure);
      return median(values);
    };
    path.timings.push_back({clean[0].bytes, std::ranges::all_of(clean, &Timing::is_eager),
                            middle(&Timing::one_way), middle(&Timing::exchange),
                            middle(&Timing::send), middle(&Timing::nonblocking_send),
                            middle(&Timing::receive)});
    for (const Timing& timing : clean) {
      distances.push_back(std::abs(timing.one_way / path.timings.back().one_way - 1));
    }
  }
  path.spread = median(distances);
  std::vector<double> speeds;
  for (const Pass* pass : passes) speeds.push_back(pass->flops_per_second);
  path.flops_per_second = median(speeds);
  return path;
}

void count_others(const Passes& usable, const Passes& agreeing, Path& path) {
  std::vector<double> ratios;
  for (const Pass* pass : usable) {
    if (std::ranges::count(agreeing, pass) == 0)
      ratios.push_back(median(compare(*pass, *agreeing[0])));
  }
  path.other_passes = static_cast<int>(ratios.size());
  if (!ratios.empty()) path.other_ratio = std::exp(median(ratios));
}

}  // namespace

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

Verdict screen(const std::vector<Pass>& passes) {
  std::size_t sizes = 0;
  for (const Pass& pass : passes) sizes = std::max(sizes, pass.batches.size());
  Passes usable;
  for (const Pass& pass : passes) {
    if (is_usable(pass, sizes)) usable.push_back(&pass);
  }
  Verdict verdict{.usable_passes = static_cast<int>(usable.size())};
  const Passes agreeing = largest_agreement(usable);
  const bool have_majority = 2 * agreeing.size() >= usable.size();
  if (agreeing.size() >= fewest_passes && have_majority) verdict.path = take_medians(agreeing);
  if (verdict.path) {
    count_others(usable, agreeing, *verdict.path);
    return verdict;
  }
  const std::size_t dissenting = usable.size() - agreeing.size();
  const std::size_t spoilt = passes.size() - usable.size();
  verdict.is_disturbed = 2 * agreeing.size() <= passes.size() || passes.size() >= fewest_passes;
  verdict.objection = !verdict.is_disturbed ? "there are too few passes to compare"
                      : dissenting > spoilt ? name_disagreement(usable)
                                            : name_disturbance(passes);
  return verdict;
}

}  // namespace tutti::calibration
