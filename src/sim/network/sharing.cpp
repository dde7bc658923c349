#include "sim/network/sharing.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tutti::sim {
namespace {

/// The most flows that are solved again for the sake of lively ones. Past it, those get even
/// shares.
constexpr std::size_t most_nearby = 64;

/// Flows end about 40% of this fraction late, as bandwidth that is freed meanwhile goes unused.
double collecting_fraction(std::size_t flows) { return flows <= 8192 ? 1.0 / 32 : 1.0 / 16; }

}  // namespace

int Sharing::add_resource(double capacity) {
  resources_.push_back({capacity});
  return static_cast<int>(resources_.size() - 1);
}

void Sharing::add_flow(Nanoseconds start, const Demand& demand) {
  if (spare_flows_.empty()) {
    spare_flows_.push_back(static_cast<std::uint32_t>(flows_.size()));
    flows_.emplace_back();
  }
  const std::uint32_t index = spare_flows_.back();
  spare_flows_.pop_back();
  Flow& flow = flows_[index];
  flow.token = demand.token;
  flow.rest = flow.work = demand.work;
  flow.weight = demand.weight;
  flow.bound = demand.bound;
  flow.rate = 0;
  flow.updated = start;
  flow.end = never;
  flow.calm_until = 0;
  flow.uses.clear();
  for (const Use& use : demand.uses) flow.uses.push_back({use, 0});
  starts_.add(start, index);
}

Nanoseconds Sharing::next_time() {
  solve_changes();
  while (ends_.size() > 0 && is_void(ends_.next())) ends_.take_next();
  return std::min({starts_.next_time(), ends_.next_time(), deferred_.next_time()});
}

void Sharing::advance(Nanoseconds time, std::vector<Token>& ended) {
  now_ = time;
  while (ends_.next_time() <= now_) {
    const End end = ends_.take_next();
    if (is_void(end)) continue;
    ended.push_back(flows_[end.flow].token);
    finish(end.flow);
  }
  while (starts_.next_time() <= now_) start(starts_.take_next());
  while (deferred_.next_time() <= now_) {
    const int index = deferred_.take_next();
    if (std::exchange(resources_[index].is_deferred, false)) note_change(index);
  }
}

void Sharing::start(std::uint32_t index) {
  Flow& flow = flows_[index];
  double even_share = flow.bound;
  const Resource none{};
  const Resource* calmest = &none;
  for (std::uint32_t number = 0; Attachment & use : flow.uses) {
    Resource& resource = resources_[use.resource];
    use.position = static_cast<std::uint32_t>(resource.members.size());
    resource.members.push_back({index, number++});
    resource.wanted += use.share * flow.bound;
    resource.pull = std::max(resource.pull, 0.0) + use.share * flow.weight;
    if (!resource.may_be_full()) continue;
    even_share = std::min(even_share, resource.capacity * flow.weight / resource.pull);
    note_change(use.resource);
    if (resource.calm_until > calmest->calm_until) calmest = &resource;
  }
  set_rate(index, even_share);
  if (calmest->calm_until > now_ && flow.work >= even_share * calmest->typical_seconds / 2) {
    flow.calm_until = calmest->calm_until;
  } else {
    mark_lively(flow);
  }
}

void Sharing::finish(std::uint32_t index) {
  Flow& flow = flows_[index];
  for (const Attachment& use : flow.uses) {
    Resource& resource = resources_[use.resource];
    const Member last = resource.members.back();
    resource.members[use.position] = last;
    flows_[last.flow].uses[last.use].position = use.position;
    resource.members.pop_back();
    if (resource.members.empty()) {
      resource.wanted = resource.pull = 0;  // Rounding errors end here.
      resource.calm_until = 0;
      resource.is_changed = resource.is_deferred = false;
      continue;
    }
    if (resource.may_be_full()) note_change(use.resource);
    resource.wanted -= use.share * flow.bound;
    resource.pull -= use.share * flow.weight;
  }
  ++flow.version;
  spare_flows_.push_back(index);
}

void Sharing::note_change(int index) {
  if (!std::exchange(resources_[index].is_changed, true)) changed_.push_back(index);
}

void Sharing::set_rate(std::uint32_t index, double rate) {
  Flow& flow = flows_[index];
  if (rate == flow.rate) return;
  flow.rest -= flow.rate * to_seconds(now_ - flow.updated);
  flow.updated = now_;
  flow.rate = rate;
  const Nanoseconds end = std::min(now_ + to_nanoseconds(flow.rest / rate), longest_time);
  if (std::exchange(flow.end, end) != end) ends_.add(end, {index, ++flow.version});
}

void Sharing::solve_changes() {
  for (const int index : changed_) {
    if (resources_[index].is_changed) solve_from(index);
  }
  changed_.clear();
  if (ends_.size() > 2 * (flows_.size() - spare_flows_.size()) + 64) {
    ends_.remove_if([this](const End& end) { return is_void(end); });
  }
}

void Sharing::solve_from(int changed) {
  const Nanoseconds calm_until = gather(changed, Reach::all);
  if (calm_until <= now_) {
    reached_.clear();
    for (const Limit& limit : resource_limits_) {
      Resource& resource = resources_[limit.index];
      resource.is_changed = resource.is_deferred = false;
      reached_.push_back(limit.index);
    }
    fill();
    if (gathered_.size() > always_exact_) calm_down();
    return;
  }
  Resource& resource = resources_[changed];
  resource.is_changed = false;
  if (!std::exchange(resource.is_deferred, true)) deferred_.add(calm_until, changed);
  if (!resource.may_have_lively || gather(changed, Reach::lively) == never) return;
  fill();
}

/// Finds the flows that a change can reach, and the resources that may limit them. Returns the time
/// before which they cannot be solved: that of a calm resource, or `never` for too many lively
/// ones.
Nanoseconds Sharing::gather(int changed, Reach reach) {
  ++solve_;
  gathered_.clear();
  flow_limits_.clear();
  resource_limits_.clear();
  take_in(changed);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t next = 0; next < resource_limits_.size(); ++next) {
    Resource& resource = resources_[resource_limits_[next].index];
    if (reach == Reach::all && resource.calm_until > now_) return resource.calm_until;
    if (reach == Reach::lively && gathered_.size() + resource.members.size() > most_nearby)
      return never;
    resource.rest = resource.capacity;
    resource.open_pull = resource.pull;
    resource.open_members = static_cast<std::uint32_t>(resource.members.size());
    resource_limits_[next].level = resource.rest / resource.open_pull;
    for (const Member member : resource.members) {
      if (flows_[member.flow].solve != solve_) take_in_flow(member.flow, reach);
    }
  }
  return now_;
}

void Sharing::take_in(int resource) {
  resources_[resource].solve = solve_;
  resource_limits_.push_back({0, static_cast<std::uint32_t>(resource)});
}

void Sharing::take_in_flow(std::uint32_t index, Reach reach) {
  Flow& flow = flows_[index];
  flow.solve = solve_;
  flow.is_fixed = false;
  gathered_.push_back(index);
  // It yields to a lively flow, but keeps its rate until the calm ends, and leads no further.
  flow.keeps_rate = reach == Reach::lively && flow.calm_until > now_;
  if (flow.keeps_rate) return flow_limits_.push_back({flow.rate / flow.weight, index});
  bool needs_bound = true;
  for (const Attachment& use : flow.uses) {
    const Resource& other = resources_[use.resource];
    if (other.solve != solve_ && other.may_be_full()) take_in(use.resource);
    needs_bound &= other.solve != solve_ || other.capacity > use.share * flow.bound;
  }
  if (needs_bound) flow_limits_.push_back({flow.bound / flow.weight, index});
}

/// Progressive filling: all rates rise in proportion to the weights, and each stops at its bound or
/// when one of its resources is full.
void Sharing::fill() {
  const auto is_higher = [](const Limit& first, const Limit& second) {
    return first.level > second.level;
  };
  std::ranges::make_heap(resource_limits_, is_higher);
  std::ranges::make_heap(flow_limits_, is_higher);
  auto bounds_end = flow_limits_.end();
  while (!resource_limits_.empty()) {
    while (bounds_end != flow_limits_.begin() &&
           flow_limits_.front().level <= resource_limits_.front().level) {
      const std::uint32_t index = flow_limits_.front().index;
      std::pop_heap(flow_limits_.begin(), bounds_end--, is_higher);
      fix(index, flows_[index].keeps_rate ? flows_[index].rate : flows_[index].bound);
    }
    std::ranges::pop_heap(resource_limits_, is_higher);
    Limit& limit = resource_limits_.back();
    const Resource& resource = resources_[limit.index];
    // A level only rises as other limits stop flows, so it is brought up to date only here.
    if (resource.open_members > 0 && resource.open_pull > 0 &&
        resource.rest / resource.open_pull > limit.level * (1 + 1e-12)) {
      limit.level = resource.rest / resource.open_pull;
      std::ranges::push_heap(resource_limits_, is_higher);
      continue;
    }
    for (std::size_t next = 0; resource.open_members > 0; ++next) {
      const std::uint32_t index = resource.members[next].flow;
      fix(index, limit.level * flows_[index].weight);
    }
    resource_limits_.pop_back();
  }
}

void Sharing::fix(std::uint32_t index, double rate) {
  Flow& flow = flows_[index];
  if (std::exchange(flow.is_fixed, true)) return;
  if (!flow.keeps_rate) set_rate(index, rate);
  for (const Attachment& use : flow.uses) {
    Resource& resource = resources_[use.resource];
    if (resource.solve != solve_) continue;
    resource.rest -= use.share * rate;
    resource.open_pull -= use.share * flow.weight;
    --resource.open_members;
  }
}

void Sharing::calm_down() {
  std::array<double, 15> durations{};
  for (std::size_t sample = 0; sample < durations.size(); ++sample) {
    const Flow& flow = flows_[gathered_[sample * gathered_.size() / durations.size()]];
    durations[sample] = flow.work / flow.rate;
  }
  std::ranges::sort(durations);
  const double typical = durations[durations.size() / 2];
  const Nanoseconds until = now_ + to_nanoseconds(typical * collecting_fraction(gathered_.size()));
  for (const std::uint32_t index : reached_) {
    resources_[index].calm_until = until;
    resources_[index].typical_seconds = typical;
    resources_[index].may_have_lively = false;
  }
  for (const std::uint32_t index : gathered_) {
    Flow& flow = flows_[index];
    if (flow.work >= flow.rate * typical / 8) {
      flow.calm_until = until;
    } else {
      mark_lively(flow);
    }
  }
}

void Sharing::mark_lively(const Flow& flow) {
  for (const Attachment& use : flow.uses) resources_[use.resource].may_have_lively = true;
}

}  // namespace tutti::sim
